package relay_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

func (w *world) pinged(messages, want int) {
	w.Helper()
	if got := pings(w.messages(messages)); got != want {
		w.Errorf("%d of the messages ping, want %d", got, want)
	}
}

func TestAnAgentsFurtherRequestsAreGatheredAndPingOnceAMinute(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.raised(differentCleanup(0), http.StatusOK)
		sleep(10 * time.Second)
		w.raised(differentCleanup(1), http.StatusAccepted)
		sleep(3 * time.Second)
		w.raised(differentCleanup(2), http.StatusAccepted)
		w.pinged(1, 1)
		sleep(time.Second)
		w.pinged(2, 1)

		w.crash(time.Second) // a restart neither forgets the ping, nor trusts the channel unseen
		w.raised(differentCleanup(3), http.StatusOK)
		w.pinged(3, 1)

		sleep(time.Minute)
		w.raised(differentCleanup(0), http.StatusAccepted) // a repeat of an open call
		sleep(8 * time.Second)
		w.pinged(4, 1)
		w.raised(differentCleanup(4), http.StatusAccepted)
		sleep(4 * time.Second)
		w.pinged(5, 2)
	})
}

func TestAnAgentWithNothingWaitingIsHeardAtOnce(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		for i := range 5 {
			w.answerAtGate(w.raised(cleanup(i), http.StatusOK), approval.Approve)
			sleep(8 * time.Second)
		}
		w.pinged(5, 5)
	})
}

func TestAFurtherRequestPingsWhomTheFirstDidNot(t *testing.T) {
	t.Parallel()
	const twoTeams = `
channels: {dba: {slack: C0APPROVALS, mention: [S0DBA]}}
routes: [{match: {tool: run_sql}, to: [dba]}]`
	inWorld(t, setup{policy: twoTeams}, func(w *world) {
		w.raised(shell(deletion.Agent, "ls"), http.StatusOK)
		w.raised(deletion, http.StatusAccepted)
		sleep(4 * time.Second)
		w.pinged(2, 2)
	})
}

func TestThePaceScalesWithSlacksRate(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{fakes: chatfake.Options{SlackRate: 10}}, func(w *world) {
		w.raised(differentCleanup(0), http.StatusOK)
		sleep(6 * time.Second)
		w.raised(differentCleanup(1), http.StatusAccepted)
		sleep(400 * time.Millisecond)
		w.pinged(2, 2)
	})
}

func TestAnUrgentRequestIsNotGathered(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gateTimeout: 20 * time.Second}, func(w *world) {
		w.raised(cleanup(0), http.StatusOK)
		sleep(2 * time.Second)
		w.raised(cleanup(1), http.StatusOK)
	})
}

func TestAgentsShareABacklog(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{gate: gatesim.Config{MaxPending: 500}, noWatch: true}, func(w *world) {
		w.raising(300, atOnce, differentCleanup)()
		later := w.raising(20, atOnce, func(i int) gatesim.Ticket { return shell("ci-agent", fmt.Sprint("make ", i/2)) })()
		sleep(6 * time.Second)
		var all strings.Builder
		for _, m := range w.chat.Messages() {
			all.WriteString(strings.Join(m.Links, " "))
		}
		for _, e := range later {
			w.contains(all.String(), e.payload.ReviewURL)
		}
	})
}

// Rare calls keep coming as fast as the channel can post them.
func TestARepeatedCallIsNotPassedOverForEver(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gate: gatesim.Config{MaxPending: 5000}, gateTimeout: 40 * time.Second, noWatch: true}, func(w *world) {
		w.raising(100, atOnce, differentCleanup)()
		repeats := w.raising(10, atOnce, cleanup)()
		for i := range 1000 {
			go w.raise(differentCleanup(100 + i))
			sleep(35 * time.Millisecond)
		}
		for _, e := range repeats {
			w.audited(e.ID, "received", "posted")
		}
		sleep(10 * time.Second)
	})
}

func TestEvery202GetsItsCardHoweverLongTheLinks(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{noWatch: true}, func(w *world) {
		var promised []string
		for i := range 400 {
			p := payloadFor(fmt.Sprint("id", i), time.Minute)
			p.AgentID, p.Preview, p.ReviewURL = "agent", fmt.Sprint("call ", i), p.ReviewURL+"&state="+strings.Repeat("x", 880)
			answered := make(chan error)
			go func() { _, err := w.submit(p); answered <- err }()
			select {
			case err := <-answered:
				if err == nil {
					promised = append(promised, p.ApprovalID)
				}
			case <-time.After(time.Millisecond):
				go func() {
					if err := <-answered; err != nil && !errors.Is(err, relay.ErrUndelivered) {
						w.Errorf("got %v", err)
					}
				}()
			}
		}
		sleep(2 * time.Minute)
		if len(promised) < 30 || len(promised) == 400 {
			w.Errorf("%d were promised a card", len(promised))
		}
		for _, id := range promised {
			w.isIn(id, approval.Expired) // and not Undelivered
		}
	})
}

func TestASlowChannelThatHasFailedOrNeverWorkedIsRefusedInTime(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		refused := func(agent string) {
			if e := w.raise(shell(agent, "ls")); e.WebhookStatus != http.StatusServiceUnavailable {
				w.Errorf("%s: Gate heard %d", agent, e.WebhookStatus)
			}
			sleep(time.Minute)
		}
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		refused("never-worked")
		w.chat.SetFault(nil)
		w.raised(deletion, http.StatusOK)
		sleep(time.Minute)

		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Hang: true}))
		queued := w.raised(cleanup(0), http.StatusAccepted)
		sleep(7 * time.Second)
		refused("has-failed")
		w.chat.SetFault(nil)
		sleep(time.Minute)
		w.audited(queued.ID, "received", "failed", "posted")
	})
}

func TestTheFallbackTakesWhatASlowPostHoldsUp(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: withFallback}, func(w *world) {
		w.raised(cleanup(0), http.StatusOK)
		sleep(time.Minute)
		w.slack.SetFault(failingAtFirst(1, chatfake.Fault{Delay: 5500 * time.Millisecond}))
		w.showsEachOnce(w.discord, []escalation{w.raised(deletion, http.StatusOK)})
	})
}

func TestAPostWhoseFirstCopyWasDeletedGetsANewKeyAfterAPause(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onDiscord}}, func(w *world) {
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{LoseResponse: true}))
		raising := w.raising(1, 0, cleanup)
		w.chat.Delete(w.only().ID)
		w.showsEachOnce(w.chat, raising())

		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Status: http.StatusNotFound, Code: "10008"}))
		before := w.chat.Calls()
		w.raise(deletion)
		if calls := w.chat.Calls() - before; calls > 12 {
			w.Errorf("%d calls", calls)
		}
	})
}

func TestManyRefusedChannelsStayUnderDiscordsBan(t *testing.T) {
	t.Parallel()
	var names, channels, routes []string
	for i := range 30 {
		name := fmt.Sprint("c", i)
		names = append(names, name)
		channels = append(channels, fmt.Sprintf(`%s: {discord: "11800000000000001%02d"}`, name, i))
		routes = append(routes, fmt.Sprintf("{match: {tool: %[1]s}, to: [%[1]s]}", name))
	}
	file := fmt.Sprintf("channels: {%s}\nroutes: [%s]", strings.Join(channels, ", "), strings.Join(routes, ", "))
	inWorld(t, setup{to: []approval.Target{onDiscord}, policy: file}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Post, w.refusal(approval.ClassCredentials)))
		for i := range 600 {
			go w.raise(calling(names[i%len(names)]))
			sleep(time.Second / 30)
		}
		sleep(10 * time.Second)
		if perSecond := w.chat.Calls() / 25; perSecond > 16 {
			w.Errorf("%d refused calls a second", perSecond)
		}
	})
}

func TestAStopPostsWhatIsGatheredAndLeavesForbiddenEdits(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		var cards []escalation
		for i := range 70 {
			cards = append(cards, w.raised(shell(fmt.Sprint("agent-", i), "ls"), http.StatusOK))
			sleep(2 * time.Second)
		}
		w.raised(shell("agent-0", "pwd"), http.StatusAccepted)
		for _, e := range cards {
			w.press(e.ID, ana, relay.Ballot{Outcome: approval.Deny}, nil)
		}
		began := time.Now()
		w.relay().Drain(w.Context())
		if took := time.Since(began); took > 100*time.Millisecond {
			w.Errorf("the stop waited %s", took)
		}
		w.shows(w.messages(71)[70], 1, "pwd")

		w.crash(time.Minute)
		sleep(time.Minute)
		for _, m := range w.messages(71)[:70] {
			w.shows(m, 0, "Denied")
		}
	})
}

func TestClosedRequestsCountTowardTheTextLimitUntilTheyAreEdited(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{noWatch: true}, func(w *world) {
		w.chat.SetFault(failing(chatfake.Edit, chatfake.Fault{Status: http.StatusBadGateway}))
		held := func() (bytes int) {
			w.stop()
			bytes = w.outbox.HeldText()
			w.start(nil)
			return bytes
		}
		p := payloadFor("large", time.Minute)
		p.Preview = strings.Repeat("x ", 50_000)
		must(w.submit(p))
		if n := held(); n != 0 {
			w.Errorf("%d bytes are held while it is open", n)
		}
		sleep(2 * time.Minute)
		for range 2 { // before a restart, and after
			if n := held(); n < len(p.Preview) {
				w.Errorf("%d bytes are held while its edit fails", n)
			}
		}
		w.chat.SetFault(nil)
		sleep(time.Minute)
		if n := held(); n != 0 {
			w.Errorf("%d bytes are held after its edit", n)
		}
	})
}

// fullOutbox holds as much text as the relay allows.
type fullOutbox struct{ relay.Outbox }

func (fullOutbox) HeldText() int { return 512 << 20 }

func TestHeldTextLeavesNoRoomForMore(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.stop()
		w.wrapOutbox = func(o relay.Outbox) relay.Outbox { return fullOutbox{o} }
		w.start(nil)
		if _, err := w.submit(payloadFor("more", time.Minute)); !errors.Is(err, relay.ErrFull) {
			w.Errorf("got %v", err)
		}
	})
}
