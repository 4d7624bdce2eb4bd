package relay_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
)

const mayBeAnswered = "may already"

func TestOneReminderGoesUnderAnOpenCard(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		sleep(5*time.Minute - time.Second)
		card := w.only()
		sleep(3 * time.Second)
		reminder := w.messages(2)[1]
		if w.shows(reminder, 0, "run_sql", "DELETE FROM invoices", e.ID[:8]); reminder.ReplyTo != card.ID || !slices.Equal(reminder.Pings, card.Pings) || strings.Contains(reminder.Text, mayBeAnswered) {
			w.Errorf("the reminder is %+v", reminder)
		}
		w.crash(time.Second)
		sleep(4 * time.Minute)
		w.messages(2)
		w.audited(e.ID, "received", "posted", "reminded")
	})
}

func TestAShortLifeIsRemindedAtItsHalf(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gate: gatesim.Config{TokenLifetime: 2 * time.Minute}, noWatch: true}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		sleep(59 * time.Second)
		w.only()
		sleep(3 * time.Second)
		w.shows(w.messages(2)[1], 0, mayBeAnswered)
	})
}

func TestAnAnsweredRequestIsNotReminded(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{}, func(w *world) {
		w.answerAtGate(w.raised(deletion, http.StatusOK), approval.Approve)
		sleep(time.Hour)
		w.only()
	})
}

func TestDefaultRemindersFollowGatesTimeout(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{gateTimeout: 4 * time.Minute}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.shows(w.only(), 1, "Decide by about 2000-01-01 00:04 UTC")
		sleep(2*time.Minute + 2*time.Second)
		w.messages(2)
	})
}

func TestABurstEarnsOneReminder(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.burst(100)
		sleep(9 * time.Minute)
		reminder := w.saying("Reminder", 1)[0]
		if w.shows(reminder, 0, "100 approval requests", "DELETE FROM invoices", "and 95 more"); len(reminder.Pings) == 0 || reminder.ReplyTo != "" {
			w.Errorf("the reminder is %+v", reminder)
		}
	})
}

func TestRepeatsAreRemindedWithOnePing(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.raising(40, 1300*time.Millisecond, cleanup)()
		sleep(8 * time.Minute)
		if n := pings(w.saying("Reminder", 2)); n != 1 {
			w.Errorf("%d reminders ping", n)
		}
	})
}

func TestASlackReminderGoesWhereItNotifies(t *testing.T) {
	t.Parallel()
	for _, mentions := range [][]string{nil, {"here"}, {"U0ANA", "channel"}, {"U0ANA", "S0DBA"}} {
		inWorld(t, setup{to: []approval.Target{{Destination: onSlack.Destination, Mentions: mentions}}}, func(w *world) {
			w.raised(deletion, http.StatusOK)
			sleep(6 * time.Minute)
			if m := w.messages(2)[1]; !slices.Equal(m.Pings, mentions) || (m.ReplyTo != "") != slices.Contains(mentions, "S0DBA") {
				w.Errorf("with %q, the reminder pings %q in the thread %q", mentions, m.Pings, m.ReplyTo)
			}
		})
	}
}

func TestEachMemberOfADigestKeepsItsOwnRemindAfter(t *testing.T) {
	t.Parallel()
	const twoSpeeds = `
routes:
  - {match: {tool: soon}, to: [default], remind_after: 1m}
  - {match: {tool: late}, to: [default], remind_after: 7m}`
	onBoth(t, setup{policy: twoSpeeds}, func(w *world) {
		w.answerAtGate(w.raised(calling("first"), http.StatusOK), approval.Deny)
		w.raised(calling("soon"), http.StatusAccepted)
		w.raised(calling("late"), http.StatusAccepted)
		sleep(62 * time.Second)
		w.shows(w.messages(3)[2], 0, "1 approval request", "soon")
		w.crash(time.Second)
		sleep(5*time.Minute + 55*time.Second)
		w.messages(3)
		sleep(5 * time.Second)
		w.shows(w.messages(4)[3], 0, "1 approval request", "late")
	})
}

// New requests keep the channel's rate limit used up for the whole time.
func TestEveryDueReminderGoesOutUnderLoad(t *testing.T) {
	t.Parallel()
	s := setup{policy: "routes: [{match: {agent: '*'}, to: [default], remind_after: 20s}]", gate: gatesim.Config{MaxPending: 5000}, noWatch: true}
	onBoth(t, s, func(w *world) {
		w.chat.SetFault(chatfake.RealLatency(1))
		all := w.raising(1000, 50*time.Millisecond, differentCleanup)()
		for _, e := range all[:73] {
			w.audited(e.ID, "received", "posted", "reminded")
		}
	})
}

func TestAReminderThatIsRefusedGoesWithoutTheAgentsText(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.chat.SetFault(func(call chatfake.Call) (fault chatfake.Fault) {
			if call.Op == chatfake.Post && strings.Contains(call.Body, "invoices") {
				fault = w.refusal(approval.ClassBody)
			}
			return fault
		})
		sleep(6 * time.Minute)
		w.saying("Reminder", 1)
	})
}

const escalatingToTheFallback = `
channels: {oncall: {discord: "1180000000000000000", mention: ["role:1190000000000000000"]}}
routes: [{match: {agent: "*"}, to: [default], fallback: [oncall], escalate: {after: 2m, to: [oncall]}}]`

func TestAnEscalationPingsWhereTheFallbackHasPosted(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: escalatingToTheFallback}, func(w *world) {
		w.chat = w.discord
		w.slack.SetFault(failing(chatfake.Post, chatfake.Fault{Code: "is_archived"}))
		e := w.raised(deletion, http.StatusOK)
		sleep(2 * time.Minute)
		w.crash(time.Second)
		w.pinged(2, 2)
		w.shows(w.messages(2)[1], 1, "Escalated, still undecided", "DELETE FROM invoices")
		w.answerAtGate(e, approval.Deny)
		sleep(10 * time.Second)
		w.showsEachOnce(w.discord, nil)
	})
}

func TestEscalationsPingOnceAMinuteAndNoneGoesUnheard(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{policy: escalatingToTheFallback}, func(w *world) {
		w.chat = w.discord
		all := w.raising(33, 1500*time.Millisecond, func(i int) gatesim.Ticket { return shell(fmt.Sprint("agent-", i), "ls") })()
		sleep(2*time.Minute + 9*time.Second)
		w.showsEachOnce(w.discord, all)
		cards := len(w.chat.Messages())
		w.pinged(min(cards, 8), 1)
		sleep(2 * time.Minute)
		w.pinged(cards+1, 2)
		w.saying("Reminder", 1)
	})
}

func TestEscalationBringsInAnotherChannel(t *testing.T) {
	t.Parallel()
	const escalating = `
channels: {oncall: {discord: "1180000000000000000", mention: ["role:1190000000000000000"]}}
routes: [{match: {tool: run_sql}, to: [default], card: brief, remind_after: 1m, escalate: {after: 2m, to: [oncall]}}]`
	inWorld(t, setup{policy: escalating}, func(w *world) {
		e := w.raised(deletion, http.StatusOK)
		if card := w.only(); strings.Contains(card.Text, "invoices") {
			w.Errorf("a brief card shows the preview:\n%s", card.Text)
		}
		sleep(90 * time.Second)
		w.messages(2)
		w.showsEachOnce(w.discord, nil)
		w.crash(time.Minute)
		w.showsEachOnce(w.discord, []escalation{e})

		w.answerAtGate(e, approval.Deny)
		sleep(10 * time.Second)
		w.showsEachOnce(w.slack, nil)
		w.showsEachOnce(w.discord, nil)
	})
}

func TestADeletedCardIsPostedOnceMore(t *testing.T) {
	t.Parallel()
	onBoth(t, setup{gate: gatesim.Config{ApprovalTimeout: time.Hour}}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.chat.Delete(w.only().ID)
		sleep(6 * time.Minute)
		again := w.only()
		w.shows(again, 1, "run_sql")

		w.chat.Delete(again.ID)
		sleep(6 * time.Minute)
		w.crash(0)
		sleep(6 * time.Minute)
		w.messages(0)
	})
}

func TestADeletedCardIsNotRepostedWhileAnotherShows(t *testing.T) {
	t.Parallel()
	inWorld(t, setup{to: []approval.Target{onSlack, onDiscord}}, func(w *world) {
		w.raised(deletion, http.StatusOK)
		w.slack.Delete(w.only().ID)
		sleep(9 * time.Minute)
		w.messages(0)
	})
}
