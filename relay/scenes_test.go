package relay_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

// The scenes in this file run against platforms that keep to their real limits and answer
// in 200 to 900 ms. With -v, each prints the figure that docs/performance.md quotes.

func shell(agent, command string) gatesim.Ticket {
	return gatesim.Ticket{
		Tool: "run_shell", Agent: agent, Run: "run-8812", Preview: command,
		Findings: []approval.Finding{{RuleID: "destructive-shell", Action: "Escalate", Detail: "it deletes files"}},
	}
}

func cleanup(int) gatesim.Ticket { return shell("deploy-agent", "rm -rf ./bin") }

func differentCleanup(i int) gatesim.Ticket {
	return shell("deploy-agent", fmt.Sprintf("rm -rf /srv/builds/%d/cache && make release-%d", 4000+i, i))
}

// audience watches the links in chat, as the people in the channels would.
type audience struct {
	mu       sync.Mutex
	shown    map[string][]string  // each message's links
	appeared map[string]time.Time // by link
	removed  map[string]time.Time
}

// see takes each change at the time of the slowest answer, since a platform need not
// show it before it has answered.
func (a *audience) see(m chatfake.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := time.Now().Add(chatfake.SlowestAnswer - chatfake.Arrival)
	for _, link := range a.shown[m.ID] {
		a.removed[link] = at
	}
	for _, link := range m.Links {
		if delete(a.removed, link); a.appeared[link].IsZero() {
			a.appeared[link] = at
		}
	}
	a.shown[m.ID] = m.Links
}

// longestWait is the most that any of the escalations waited for its link to appear.
func (a *audience) longestWait(w *world, all ...escalation) (longest time.Duration) {
	w.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range all {
		at, appeared := a.appeared[e.payload.ReviewURL]
		if !appeared {
			w.Fatalf("%s never appeared; Gate heard %d", e.ID, e.WebhookStatus)
		}
		longest = max(longest, at.Sub(e.raisedAt))
	}
	return longest
}

// onRealNetwork runs a scene once for each platform.
func onRealNetwork(t *testing.T, s setup, scene func(w *world, a *audience)) {
	for _, target := range []approval.Target{onSlack, onDiscord} {
		a := &audience{shown: map[string][]string{}, appeared: map[string]time.Time{}, removed: map[string]time.Time{}}
		s.to, s.fakes.OnMessage, s.gateTimeout = []approval.Target{target}, a.see, 10*time.Minute
		t.Run(target.Platform, func(t *testing.T) {
			inWorld(t, s, func(w *world) {
				w.chat.SetFault(chatfake.RealLatency(1))
				if scene(w, a); w.chat.RateLimited() > 0 {
					w.Errorf("%d calls broke a rate limit", w.chat.RateLimited())
				}
			})
		})
	}
}

// raising starts n escalations, a pause apart, each as its own agent would: without
// waiting for the others. The function that it returns waits for Gate's answers, and
// requires that each be an acknowledgement.
func (w *world) raising(n int, pause time.Duration, nth func(i int) gatesim.Ticket) func() []escalation {
	all := make([]escalation, n)
	var running sync.WaitGroup
	for i := range all {
		running.Go(func() {
			time.Sleep(time.Duration(i) * pause)
			all[i] = w.raise(nth(i))
		})
	}
	return func() []escalation {
		w.Helper()
		running.Wait()
		for _, e := range all {
			if e.WebhookStatus != http.StatusOK && e.WebhookStatus != http.StatusAccepted || e.Attempts != 1 {
				w.Fatalf("Gate heard %d %s after %d attempts", e.WebhookStatus, e.WebhookBody, e.Attempts)
			}
		}
		return all
	}
}

// atOnce is how far apart the webhooks of one burst arrive.
const atOnce = 100 * time.Microsecond

func pings(messages []chatfake.Message) (n int) {
	for _, m := range messages {
		if len(m.Pings) > 0 {
			n++
		}
	}
	return n
}

// within reports a figure, and checks it against the platform's target.
func (w *world) within(what string, got, onSlack, onDiscord time.Duration) {
	w.Helper()
	want := onSlack
	if w.chat == w.discord {
		want = onDiscord
	}
	if w.Logf("%s: %.1f s", what, got.Seconds()); got > want {
		w.Errorf("that is more than %s", want)
	}
}

func TestSceneOneCallFortyTimes(t *testing.T) {
	t.Parallel()
	onRealNetwork(t, setup{}, func(w *world, a *audience) {
		all := w.raising(40, 1300*time.Millisecond, cleanup)()
		sleep(time.Minute)
		w.showsEachOnce(w.chat, all)
		messages := w.chat.Messages()
		if w.Logf("%d messages, %d with a ping", len(messages), pings(messages)); len(messages) > 7 || pings(messages) != 1 {
			w.Error("want at most 7 messages, and one ping")
		}
		w.within("the first is visible after", a.longestWait(w, all[0]), time.Second, time.Second)
		w.shows(messages[1], 7, "7 requests, all the same call", "1. 7× rm -rf ./bin")
	})
}

func TestSceneTheOddOneOut(t *testing.T) {
	t.Parallel()
	const odd = "kubectl delete namespace prod"
	for _, place := range []int{1, 30, 59} {
		onRealNetwork(t, setup{}, func(w *world, a *audience) {
			all := w.raising(60, atOnce, func(i int) gatesim.Ticket {
				if i == place {
					return shell("deploy-agent", odd)
				}
				return cleanup(i)
			})()
			sleep(time.Minute)
			w.showsEachOnce(w.chat, all)
			digest := w.chat.Messages()[1]
			if w.contains(digest.Text, "2 different calls", "\n1. "+odd, "× rm -rf ./bin"); digest.Links[0] != all[place].payload.ReviewURL {
				w.Errorf("the first link is not that of the odd one:\n%s", digest.Text)
			}
			if strings.Count(digest.Text, "rm -rf") != 1 || strings.Count(digest.Text, "agents.example.internal") != 1 {
				w.Errorf("the repeated call and the host should each be named once:\n%s", digest.Text)
			}
			w.Logf("%d messages", len(w.chat.Messages()))
			w.within("the odd one heads the first digest after", a.longestWait(w, all[place]), 2*time.Second, 2*time.Second)
		})
	}
}

func TestSceneAnotherAgentBehindAFlood(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]func(int) gatesim.Ticket{"alike": cleanup, "different": differentCleanup} {
		t.Run(name, func(t *testing.T) {
			onRealNetwork(t, setup{gate: gatesim.Config{MaxPending: 300}, noWatch: true}, func(w *world, a *audience) {
				flooding := w.raising(255, atOnce, flood)
				sleep(50 * time.Millisecond)
				// Others come at every point of the flood, just after it, and of Discord's period of 5 seconds.
				others := w.raising(12, 1700*time.Millisecond, func(i int) gatesim.Ticket { return shell(fmt.Sprint("agent-", i), "reboot") })()
				sleep(time.Minute)
				w.showsEachOnce(w.chat, append(flooding(), others...))
				w.within("right behind it, visible after", a.longestWait(w, others[0]), 3*time.Second, 3*time.Second)
				w.within("at the worst moment", a.longestWait(w, others...), 3*time.Second, 5*time.Second)
			})
		})
	}
}

func TestSceneOneSlowPost(t *testing.T) {
	t.Parallel()
	onRealNetwork(t, setup{}, func(w *world, _ *audience) {
		first := w.raised(deletion, http.StatusOK)
		sleep(4 * time.Minute)
		w.chat.SetFault(failingAtFirst(1, chatfake.Fault{DelayResponse: 5500 * time.Millisecond}))
		all := w.raising(21, 10*time.Millisecond, func(i int) gatesim.Ticket { return shell(fmt.Sprint("agent-", i), "reboot") })()
		var slowest time.Duration
		for _, e := range all {
			slowest = max(slowest, e.took)
		}
		w.within("none of 21 is refused; the slowest 202 came after", slowest, relay.DeliveryBudget, relay.DeliveryBudget)
		sleep(10 * time.Second)
		w.showsEachOnce(w.chat, append(all, first))
	})
}

func TestSceneSteadyTraffic(t *testing.T) {
	t.Parallel()
	const (
		perSecond = 3
		duration  = 4 * time.Minute
	)
	var file strings.Builder
	for i := range 4 {
		fmt.Fprintf(&file, "  slack%[1]d: {slack: C0TEAM%[1]d}\n  discord%[1]d: {discord: \"118000000000000001%[1]d\"}\n", i)
	}
	file.WriteString("routes:\n")
	for i := range 4 {
		fmt.Fprintf(&file, "  - {match: {tool: slack%[1]d}, to: [slack%[1]d]}\n  - {match: {tool: discord%[1]d}, to: [discord%[1]d]}\n", i)
	}
	// With a new agent each time, nothing but the edit limit gathers the requests.
	for name, agents := range map[string]int{"five agents": 5, "a new agent each time": 1 << 30} {
		t.Run(name, func(t *testing.T) {
			onRealNetwork(t, setup{policy: "channels:\n" + file.String()}, func(w *world, a *audience) {
				platform := map[*chatfake.Server]string{w.slack: "slack", w.discord: "discord"}[w.chat]
				random := rand.New(rand.NewPCG(1, 0))
				all := make([]escalation, perSecond*duration/time.Second)
				decidedAt := make([]time.Time, len(all))
				var running sync.WaitGroup
				for i := range all {
					ticket, decideAfter := differentCleanup(i), time.Duration(random.Int64N(int64(55*time.Second)))+5*time.Second
					ticket.Tool, ticket.Agent = fmt.Sprint(platform, i%4), fmt.Sprint("agent-", i%agents)
					running.Go(func() {
						all[i] = w.raise(ticket)
						time.Sleep(decideAfter - all[i].took)
						w.answerAtGate(all[i], approval.Approve)
						decidedAt[i] = time.Now()
					})
					time.Sleep(time.Second / perSecond)
				}
				running.Wait()
				sleep(2 * time.Minute)
				w.showsEachOnce(w.chat, nil)

				var stale, staleAtTheEnd time.Duration
				for i, e := range all {
					kept := a.removed[e.payload.ReviewURL].Sub(decidedAt[i])
					if stale = max(stale, kept); i >= len(all)/2 {
						staleAtTheEnd = max(staleAtTheEnd, kept)
					}
				}
				w.Logf("%d messages for %d requests", len(w.chat.Messages()), len(all))
				w.within("each is visible within", a.longestWait(w, all...), 15*time.Second, 15*time.Second)
				w.within("a link outlives its decision by at most", stale, time.Minute, time.Minute)
				w.within("and in the last two minutes", staleAtTheEnd, time.Minute, time.Minute)
			})
		})
	}
}

func TestSceneABurst(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name           string
		nth            func(int) gatesim.Ticket
		slack, discord time.Duration
		says           string
	}{
		{"alike", cleanup, 10 * time.Second, 13 * time.Second, "rm -rf ./bin"},
		{"different", differentCleanup, 20 * time.Second, 20 * time.Second, "rm -rf /srv/builds/4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onRealNetwork(t, setup{}, func(w *world, a *audience) {
				all := w.raising(256, atOnce, c.nth)()
				sleep(time.Minute)
				w.showsEachOnce(w.chat, all)
				for _, m := range w.chat.Messages() {
					w.contains(m.Text, c.says)
				}
				w.Logf("%d messages, %d with a ping", len(w.chat.Messages()), pings(w.chat.Messages()))
				w.within("all 256 are visible after", a.longestWait(w, all...), c.slack, c.discord)
			})
		})
	}
}

func TestSceneABurstForNamedApprovers(t *testing.T) {
	t.Parallel()
	for name, nth := range map[string]func(int) gatesim.Ticket{"alike": cleanup, "different": differentCleanup} {
		t.Run(name, func(t *testing.T) {
			onRealNetwork(t, withTeams, func(w *world, _ *audience) {
				began := time.Now()
				all := w.raising(256, atOnce, nth)()
				sleep(10 * time.Second)
				digest := w.messages(2)[1]
				w.within("all 256 are visible after", digest.PostedAt.Sub(began)+chatfake.SlowestAnswer-chatfake.Arrival, 2*time.Second, 2*time.Second)
				if name == "alike" {
					w.shows(digest, 1, "255× rm -rf ./bin")
				} else if w.contains(digest.Text, "255 requests", "from deploy-agent"); digest.Links[len(digest.Links)-1] != relayURL+"/review/" {
					w.Errorf("the digest does not end in the inbox: %q", digest.Links)
				}

				// The link that is shared moves to a request that is still open, across a restart too.
				w.crash(time.Second)
				for _, e := range all[:255] {
					w.press(e.ID, ana, relay.Ballot{Outcome: approval.Deny}, nil)
				}
				sleep(10 * time.Second)
				digest = w.messages(2)[1]
				if w.shows(digest, 1, "1 of 255 requests"); name == "alike" && !strings.Contains(digest.Links[0], all[255].ID) {
					w.Errorf("the link is %s", digest.Links[0])
				}
				w.press(all[255].ID, ana, relay.Ballot{Outcome: approval.Deny}, nil)
				sleep(5 * time.Second)
				w.showsEachOnce(w.chat, nil)
			})
		})
	}
}
