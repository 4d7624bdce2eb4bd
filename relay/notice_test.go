package relay_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
	"gaterelay/relay/journal"
)

// saying returns the messages that hold a phrase.
func (w *world) saying(phrase string, want int) (found []chatfake.Message) {
	w.Helper()
	sleep(0)
	var all []string
	for _, m := range w.chat.Messages() {
		if all = append(all, m.Text); strings.Contains(m.Text, phrase) {
			found = append(found, m)
		}
	}
	if len(found) != want {
		w.Fatalf("%d messages say %q, want %d:\n%s", len(found), phrase, want, strings.Join(all, "\n---\n"))
	}
	return found
}

func TestAGrantsUsesAreAQuietNotice(t *testing.T) {
	t.Parallel()
	onBoth(t, withTeams, func(w *world) {
		w.press(w.pending(cleanup(0)).ID, ana, granting(approval.SpanRun), nil)
		for i := range 40 {
			w.raised(cleanup(i), http.StatusOK)
			sleep(time.Second)
		}
		sleep(time.Minute)
		messages := w.messages(3)
		w.shows(messages[0], 0, "Approved by ana@example.com", "Grant by ana@example.com: repeats of this call are allowed in this run")
		w.shows(messages[2], 0, "Grants answered 3", "Approved under the grant of ana@example.com: 3", "× rm -rf ./bin")
		if pings(messages[1:]) > 0 {
			w.Error("a notice pings")
		}
	})
}

func TestABlocksUsesAreCountedAsItsMakers(t *testing.T) {
	t.Parallel()
	onBoth(t, withTeams, func(w *world) {
		w.press(w.pending(cleanup(0)).ID, ana, blocking(approval.SpanHour), nil)
		w.raised(cleanup(0), http.StatusOK)
		sleep(5 * time.Second) // the first notice waits for no others
		for i := range 60 {
			w.raised(differentCleanup(i), http.StatusOK)
			sleep(100 * time.Millisecond)
		}
		w.crash(0)
		sleep(2 * time.Minute)
		notices := w.saying("Blocks answered", 1)
		w.shows(notices[0], 0, " more", "Denied under the block of ana@example.com: rm -rf /srv")
		w.saying("Denied by", 1) // only the card on which it was made
	})
}

func TestABlockIsAnnouncedPromptlyAndOnce(t *testing.T) {
	t.Parallel()
	const announcement = "Agent blocked by ana@example.com"
	onBoth(t, withTeams, func(w *world) {
		origin := w.pending(deletion)
		flooding := w.raising(200, atOnce, differentCleanup)
		w.press(origin.ID, ana, blocking(approval.SpanHour), nil)
		flooding()
		sleep(5 * time.Second)
		if m := w.saying(announcement, 1)[0]; len(m.Pings) > 0 {
			w.Errorf("it pings %q", m.Pings)
		} else {
			w.shows(m, 0, "support-agent", origin.ID[:8])
		}

		second := w.pending(shell("another", "ls"))
		sleep(10 * time.Second)
		w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Status: http.StatusBadGateway}))
		w.press(second.ID, ana, blocking(approval.SpanHour), nil)
		w.crash(time.Second)
		w.chat.SetFault(nil)
		for range 2 {
			sleep(20 * time.Second)
			w.saying(announcement, 2)
			w.crash(time.Second)
		}
	})
}

func TestAReloadsRefusalClosesTheCard(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{gate: withTeams.gate}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.reload("rules: [{name: halt, match: {agent: support-agent}, decide: stop_run}]")
		sleep(5 * time.Second)
		messages := w.messages(2)
		w.shows(messages[0], 0, "Run stopped by rule halt")
		w.shows(messages[1], 0, "A rule answered 1 request", "DELETE FROM invoices")
	})
}

func TestABlockWithNothingOpenIsAnnouncedWhereItHoldsEvenAfterARestart(t *testing.T) {
	t.Parallel()
	for agent, channels := range map[string]int{"billing": 1, "support": 2} {
		inWorld(t, withPolicy(oncall+`routes:
  - {name: theirs, match: {tool: email}, to: [oncall], approvers: ["group:sales"]}
  - {name: support, match: {agent: support, tool: build}, to: [oncall, default], approvers: [ana@example.com]}
  - {name: rest, to: [default], approvers: [ana@example.com]}`), func(w *world) {
			w.chat.SetFault(failing(chatfake.Post, chatfake.Fault{Status: http.StatusInternalServerError}))
			must(w.relay().Block(w.Context(), ana, relay.AgentRef{Source: approval.SourceGate, Name: agent}, approval.SpanHour, ""))
			sleep(10 * time.Second)
			w.stop()
			w.chat.SetFault(nil)
			w.start(nil)
			sleep(time.Minute)
			w.shows(w.saying("Agent blocked", channels)[0], 0, agent, ana.Email)

			call := calling("build")
			call.Agent = agent
			w.heard(w.raise(call), approval.Deny, "block:"+ana.Email)
			w.crash(time.Minute)
			w.saying("Agent blocked", channels)
		})
	}
}

func TestSomeoneWhomThePolicyNoLongerNamesSeesNoHistory(t *testing.T) {
	t.Parallel()
	inWorld(t, withTeams, func(w *world) {
		e := w.pending(calling("deploy"))
		w.press(e.ID, ana, granting(approval.SpanHour), nil)
		w.reload(strings.Replace(teamRoutes, "deploy}, to: [default], approvers: [ana@", "deploy}, to: [default], approvers: [cy@", 1))
		agent := must(w.relay().Agent(w.Context(), ana, relay.AgentRef{Source: approval.SourceGate, Name: "agent"}, 0))
		if seen := len(must(w.relay().Recent(w.Context(), ana, journal.Closing{})).Rows) + len(agent.History.Rows) + len(agent.Inbox.Ended); seen > 0 {
			w.Errorf("she sees %d things", seen)
		}
		if _, err := w.relay().Agent(w.Context(), ana, relay.AgentRef{Request: e.ID}, 0); !errors.Is(err, relay.ErrNotFound) {
			w.Errorf("its agent's page gives %v", err)
		}
	})
}
