package outbox_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/server/metrics"
	"gaterelay/relay"
	"gaterelay/relay/gateguard"
	"gaterelay/relay/journal"
	"gaterelay/relay/outbox"
	"gaterelay/slack"
)

// The outbox's behaviour is tested through the engine, in package relay. These benchmarks
// leave out the store and the network, to show what pacing and drawing cost.

type forgetfulStore struct{ journal.Store }

func (forgetfulStore) Load(context.Context, time.Time) (journal.Snapshot, error) {
	return journal.Snapshot{}, nil
}
func (forgetfulStore) RecentlyClosed(context.Context, time.Time) iter.Seq2[approval.Request, error] {
	return func(func(approval.Request, error) bool) {}
}

func (forgetfulStore) Commit(context.Context, *journal.Batch) error { return nil }

type oneRoute struct {
	relay.Policy
	route *approval.Route
}

func (p oneRoute) Plan(*approval.Question) approval.Plan { return approval.Plan{Route: p.route} }

type instantSlack struct{}

func (instantSlack) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	_, _ = w.WriteString(`{"ok":true,"channel":"C0OPS","ts":"1.2"}`)
	return w.Result(), nil
}

// BenchmarkDelivery takes requests until they are posted, with no rate limit. The engine
// holds at most 50,000, so run it with -benchtime 20000x.
func BenchmarkDelivery(b *testing.B) {
	for _, c := range []struct {
		name          string
		agents, calls int
		parallelism   int
	}{
		{"one at a time", 100, 1 << 30, 0},
		{"many agents", 100, 1 << 30, 32},
		{"one agent", 1, 1 << 30, 32},
		{"one call", 1, 1, 32},
	} {
		b.Run(c.name, func(b *testing.B) {
			engine := startEngine(b)
			var made atomic.Int64
			submit := func() {
				n := int(made.Add(1))
				if receipt, err := engine.Submit(b.Context(), submission(n, n%c.agents, n%c.calls)); err != nil {
					b.Errorf("got %q, %v", receipt, err)
				}
			}
			if c.parallelism == 0 {
				for b.Loop() {
					submit()
				}
				return
			}
			b.SetParallelism(c.parallelism)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					submit()
				}
			})
		})
	}
}

func startEngine(b *testing.B) *relay.Relay {
	chat := slack.New(slack.Config{Token: "token", Rate: 1e6, HTTP: &http.Client{Transport: instantSlack{}}})
	to := approval.Target{Destination: approval.Destination{Platform: slack.Platform, Channel: "C0OPS"}, Mentions: []string{"here"}}
	engine, err := relay.Start(b.Context(), relay.Config{
		Policy:   oneRoute{route: &approval.Route{To: []approval.Target{to}}},
		Outbox:   outbox.New(map[string]approval.Chat{slack.Platform: chat}, nil),
		Guards:   []relay.Guard{gateguard.New(gateguard.Config{})},
		Observer: metrics.New([]approval.Source{approval.SourceGate}, nil, func() *relay.Relay { return nil }),
		Log:      slog.New(slog.DiscardHandler),
	}, forgetfulStore{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = engine.Stop() })
	return engine
}

func submission(n, agent, call int) relay.Submission {
	id := fmt.Sprintf("%032x", n)
	return relay.Submission{
		Question: approval.Question{
			ID: id, Source: approval.SourceGate, Tool: "run_sql", Agent: fmt.Sprint("support-agent-", agent), Run: "run-8812",
			Preview:   fmt.Sprintf("DELETE FROM invoices WHERE customer_id = %d AND status <> 'paid';\nUPDATE ledger SET total = 0;", call),
			Findings:  []approval.Finding{{RuleID: "destructive-sql", Detail: "DELETE in statement 1"}},
			ExpiresAt: time.Now().Add(30 * time.Minute),
		},
		Secrets:    approval.Secrets{ReviewURL: "https://agents.example.internal/invarix-gate/approvals/" + id + "?t=" + strings.Repeat("k", 43)},
		ReceivedAt: time.Now(),
	}
}
