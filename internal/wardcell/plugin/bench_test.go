package plugin_test

import (
	"net/http/httptest"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/wardcell/plugin"
	"gaterelay/relay"
)

// BenchmarkQuestion times a question from stdin to its answer on stdout, over
// loopback HTTP, for a reviewer who takes no time and an engine that stores nothing.
func BenchmarkQuestion(b *testing.B) {
	srv := newServer()
	srv.submit = func(q *question) (relay.Receipt, error) {
		srv.mu.Lock()
		defer srv.mu.Unlock()
		srv.asked = nil
		q.decide(approval.Decision{Outcome: approval.Once})
		return relay.ReceiptPosted, nil
	}
	listener := httptest.NewServer(srv.handler)
	b.Cleanup(listener.Close)
	box := startSandbox(b, plugin.Config{RelayURL: listener.URL, Secret: secret, Sandbox: "bench"})
	for b.Loop() {
		box.ask("1", "example.org")
		box.expectResult("1", approvedOnce)
	}
}
