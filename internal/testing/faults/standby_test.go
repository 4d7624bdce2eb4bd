//go:build unix

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

// newPair starts two relays on one PostgreSQL database.
func newPair(t *testing.T, database string) (w *world, active, standby *relayProcess) {
	w = newWorld(t, database, 10*time.Minute)
	w.openDoor()
	active, standby = w.serve(), w.serve()
	if !active.active() || standby.active() {
		t.Fatal("the first relay should be active, and the second stand by")
	}
	return w, active, standby
}

// leaveOpen raises requests from each source on both platforms, and returns when their pages have been opened.
func (w *world) leaveOpen() (stories []*story) {
	w.t.Helper()
	for _, source := range w.sources {
		for _, channel := range []string{"slack", "discord"} {
			stories = append(stories, w.escalate(plan{Source: source, Fate: ignored, Channel: channel}))
		}
	}
	for _, s := range stories {
		w.await("a card leads to a page", func() bool { return w.pages[s.Name] != "" && s.Receipt != "" })
	}
	return stories
}

// await waits for a condition on what the world has seen.
func (w *world) await(what string, condition func() bool) {
	w.t.Helper()
	await.Until(w.t, what, func() (met bool) { w.note(func() { met = condition() }); return met })
}

// deny must work at the first try. The checks then see to it that the guard heard.
func (w *world) deny(stories ...*story) {
	w.t.Helper()
	for _, s := range stories {
		if status := w.vote(s, decision{ben, approval.Deny}); status != http.StatusOK {
			w.t.Errorf("denying %s gave status %d", s.Name, status)
		}
	}
}

// load keeps up to 25 escalations a second, each of which a rule or a person answers.
func (w *world) load() (stop func()) {
	random := rand.New(rand.NewPCG(*seed, 3))
	return w.traffic(40*time.Millisecond, 8, func(int) plan { return w.randomPlan(random, allowedByRule, barredByRule, approved, denied) })
}

func (w *world) awaitMore(escalations int) {
	w.t.Helper()
	w.note(func() { escalations += len(w.stories) })
	w.await("more load has passed", func() bool { return len(w.stories) >= escalations })
}

func allAnswered(t *testing.T, e evidence) {
	t.Helper()
	for _, s := range e.Stories {
		if len(s.heard()) != 1 || s.Source == approval.SourceGate && s.Receipt == "" {
			t.Errorf("the guard did not get its answer: %+v", *s)
		}
	}
	t.Logf("%d escalations", len(e.Stories))
}

// logTime reports how long something took. No test depends on it, since a busy machine
// stretches it: what must hold is that every guard got its answer.
func logTime(t *testing.T, what string, since time.Time) {
	t.Helper()
	t.Logf("%s after %s", what, time.Since(since).Round(time.Millisecond))
}

func TestStandbyTakesOverFromKilledRelay(t *testing.T) {
	t.Parallel()
	w, active, standby := newPair(t, pgtest.Database(t))
	w.balancer.use(standby)
	open := w.leaveOpen()
	stop := w.load()
	w.awaitMore(30)

	killedAt := time.Now()
	active.Kill()
	await.Until(t, "the standby is active", standby.active)
	logTime(t, "the standby was active", killedAt)

	w.awaitMore(30)
	stop()
	w.deny(open...)
	allAnswered(t, w.settle())
}

func TestRollingRestartFailsNoRequest(t *testing.T) {
	t.Parallel()
	w, first, second := newPair(t, pgtest.Database(t))
	open := w.leaveOpen()
	stop := w.load()
	for range 4 { // each relay twice, and always the active one
		w.awaitMore(15)
		if !first.active() {
			first, second = second, first
		}
		stoppedAt := time.Now()
		first.Signal(syscall.SIGTERM)
		await.Until(t, "the standby is active", second.active)
		logTime(t, "the standby was active", stoppedAt)
		if code := first.Wait(); code != 0 {
			t.Errorf("the relay exited with %d", code)
		}
		logTime(t, "the old relay had exited", stoppedAt)
		first = w.serve()
	}
	w.awaitMore(10)
	stop()
	w.deny(open...)
	allAnswered(t, w.settle())
	for _, failure := range w.balancer.failures() {
		t.Errorf("a call failed: %s", failure)
	}
}

func TestFrozenRelayIsReplacedAndDecidesNothing(t *testing.T) {
	t.Parallel()
	w, frozen, standby := newPair(t, pgtest.Database(t))
	w.balancer.use(standby)
	open := w.leaveOpen()

	frozenAt := time.Now()
	frozen.Signal(syscall.SIGSTOP)
	await.Until(t, "the standby is active", standby.active)
	logTime(t, "the standby was active", frozenAt)
	w.deny(open...)

	// These calls wait in its socket. It wakes still believing that it is active, and the requests open.
	w.balancer.use(frozen)
	var late sync.WaitGroup
	queued := w.balancer.written.Load() + int64(len(open)) + 1
	for _, s := range open {
		late.Go(func() {
			if status := w.vote(s, decision{ana, s.approval()}); status != http.StatusGone {
				t.Errorf("approving %s, which was denied, gave status %d", s.Name, status)
			}
		})
	}
	late.Go(func() { w.escalate(plan{Source: approval.SourceGate, Fate: allowedByRule}) })
	await.Until(t, "the calls are queued", func() bool { return w.balancer.written.Load() >= queued })
	frozen.Signal(syscall.SIGCONT)
	late.Wait()
	if frozen.active() {
		t.Error("the woken relay is active")
	}

	w.balancer.use(frozen, standby)
	e := w.settle()
	allAnswered(t, e)
	for _, s := range e.Stories {
		for _, sent := range s.Sent {
			if sent.Caller != standby.authorization() {
				t.Errorf("the woken relay sent Gate a decision: %+v", *s)
			}
		}
	}
}

func TestRelaysRefuseQuicklyWithoutPostgresAndRecover(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	w, first, second := newPair(t, server.Database(t))
	stories := w.leaveOpen()

	server.Stop()
	for _, r := range []*relayProcess{first, second} {
		w.balancer.use(r)
		sentAt := time.Now()
		s := w.escalate(plan{Source: approval.SourceGate, Fate: allowedByRule})
		logTime(t, "Gate had made all its attempts", sentAt)
		if s.Delivery.WebhookStatus != http.StatusServiceUnavailable || s.Delivery.Attempts < 2 {
			t.Errorf("want a refusal that leaves Gate time to try again, got %+v", s.Delivery)
		}
	}
	if status, page := open(client, "http://"+second.address+"/review/any?t=any", ana); status != http.StatusServiceUnavailable || !strings.Contains(page, "Reload this page") {
		t.Errorf("a person should get a page from the standby, got %d:\n%s", status, page)
	}

	w.balancer.use(first, second)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	backAt := time.Now()
	await.Until(t, "a relay is active", func() bool { return first.active() || second.active() })
	logTime(t, "a relay was active", backAt)
	for _, r := range []*relayProcess{first, second} {
		w.balancer.use(r)
		if s := w.escalate(plan{Source: approval.SourceGate, Fate: approved}); s.Receipt == "" {
			t.Errorf("refused after the outage: %+v", s.Delivery)
		}
	}
	w.balancer.use(first, second)
	w.deny(stories...)
	for _, s := range w.settle().Stories {
		if s.Fate == allowedByRule && len(s.Sent)+len(s.Events) > 0 {
			t.Errorf("a refused webhook was acted on: %+v", *s)
		}
	}
}

func TestReviewThroughStandbyAndCommandsOnPostgres(t *testing.T) {
	t.Parallel()
	w, _, standby := newPair(t, pgtest.Database(t))
	w.balancer.use(standby)
	stories := w.leaveOpen()

	var link string
	w.note(func() { link = strings.Replace(w.pages[stories[0].Name], w.balancer.url, "http://"+standby.address, 1) })
	if status, page := open(client, link, ana); status != http.StatusOK || !strings.Contains(page, ana) {
		t.Errorf("an approver got status %d, and a page that should name her:\n%s", status, page)
	}
	if status, _ := open(client, link, outsider); status != http.StatusForbidden {
		t.Errorf("somebody who is not an approver got status %d", status)
	}
	// The standby's own address is a trusted proxy's, and must not rub off on its caller.
	untrusted := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	if status, _ := open(&http.Client{Timeout: await.Limit, Transport: &http.Transport{DialContext: untrusted.DialContext}}, link, ana); status != http.StatusForbidden {
		t.Errorf("an identity from an untrusted address (127.0.0.2) got status %d", status)
	}

	w.deny(stories...)
	w.escalate(plan{Source: approval.SourceGate, Fate: allowedByRule})
	allAnswered(t, w.settle())

	for command, wanted := range map[string][]string{
		"log":           {"forbidden", outsider, ben, "rule:allowed-gate"},
		"policy replay": {fmt.Sprint("requests: ", len(stories)+1), "would decide: 1 (1 approved", "differences: 0"},
		"doctor":        {"ok database it opens"},
	} {
		output := strings.Join(strings.Fields(w.command(strings.Fields(command)...)), " ")
		for _, want := range wanted {
			if !strings.Contains(output, want) {
				t.Errorf("relay %s does not say %q: %s", command, want, output)
			}
		}
	}
}

func TestAStandbyThatWouldForwardToItselfIsNotReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pgtest.Database(t), time.Minute)
	active, address := w.serve(), must(rig.FreeAddress())
	env := w.env.With(rig.Env{"RELAY_LISTEN": address, "RELAY_ADVERTISE_URL": "http://" + active.address})
	twin := must(rig.Start(rig.Command(binaries.Relay, env, "serve")))
	t.Cleanup(twin.Kill)
	if err := twin.AwaitOK("http://" + address + "/healthz"); err != nil {
		t.Fatal(err)
	}
	if status, _ := get("http://" + address + "/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz answered %d", status)
	}
	await.Until(t, "the log names the fix", func() bool { return twin.Said("its own RELAY_ADVERTISE_URL") })
}
