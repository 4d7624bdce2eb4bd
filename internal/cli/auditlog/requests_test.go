package auditlog_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/store"
	"gaterelay/relay"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	equal(t, got, string(want))
}

// history holds an approved call, a question that waits, and a hostile call whose id was used twice.
func history(t *testing.T) *store.DB {
	slack := func(channel string) []relay.Target {
		return []relay.Target{{Destination: relay.Destination{Platform: "slack", Channel: channel}}}
	}
	began, votes := now.Add(-26*time.Hour), []relay.Vote{{By: "ana@example.com", Outcome: relay.Approve}, {By: "bo@example.com", Outcome: relay.Approve}}
	approved := relay.Request{
		Seq: 1, Subject: "run_sql", ReceivedAt: began, PolicyHash: "3fa94c0be217",
		Question: relay.Question{
			ID: "7f3c2a9e-5b1d-4c08-9a64-2e8d1f0b6c55", Source: relay.SourceGate, Agent: "billing-agent", Run: "run-8812",
			Preview: "DELETE FROM invoices\n\tWHERE issued_at < '2020-01-01'", ExpiresAt: began.Add(30 * time.Minute),
			Findings: []relay.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "The statement deletes rows."}, {RuleID: "prod"}},
		},
		Route: &relay.Route{
			Name: "databases", To: slack("#dba"), Fallback: slack("#ops"), EscalateAfter: 5 * time.Minute, EscalateTo: slack("#leads"),
			Approvers: []string{"ana@example.com", "group:dba"}, Quorum: 2,
		},
		Status: relay.Status{
			State: relay.Decided, ClosedAt: began.Add(95 * time.Second), Votes: votes[:1],
			Made:     &relay.StandingTerms{Kind: relay.Grant, Votes: votes, RunOnly: true, Until: began.Add(time.Hour)},
			Decision: &relay.Decision{Outcome: relay.Approve, Votes: votes, Reason: "OPS-1432", Result: relay.Taken},
		},
	}
	waiting := relay.Request{
		Seq: 2, Subject: "pkg.go.dev", ReceivedAt: now.Add(-3 * time.Minute), Route: &relay.Route{Name: "default (wardcell)", To: slack("#ops")},
		Question: relay.Question{
			ID: "w-91c0d3a47be25f6081ad44e7", Source: relay.SourceWardcell, Agent: "laptop", ExpiresAt: now.Add(57 * time.Minute),
			Network: &relay.Network{Host: "pkg.go.dev", Port: 443, Protocol: "http", Method: "GET", Path: "/net/http", Zone: "work"},
		},
		Status: relay.Status{State: relay.Open},
	}
	const forged = "ls\nState      decided\r\x1b[2J\u202e\xff"
	hostile := relay.Request{
		Seq: 3, Subject: forged, ReceivedAt: began,
		Question: relay.Question{
			ID: "h1", Source: relay.SourceGate, Agent: forged, Run: forged, Preview: forged,
			Findings: []relay.Finding{{RuleID: forged}}, ExpiresAt: began.Add(time.Minute),
		},
		Status: relay.Status{
			State: relay.Expired, ClosedAt: began.Add(time.Minute),
			Overruled: &relay.Decision{Outcome: relay.Approve, Votes: votes[:1], Result: relay.NotTaken},
			Decision:  &relay.Decision{Outcome: relay.Deny, Reason: forged, Result: relay.Unknown, Cause: "Gate did not answer"},
		},
	}
	again := relay.Request{
		Seq: 4, Subject: "ping", ReceivedAt: now.Add(-11 * time.Minute), Status: relay.Status{State: relay.Open, Note: "rule small is over its cap"},
		Question: relay.Question{ID: "h1", Source: relay.SourceGate, ExpiresAt: now.Add(19 * time.Minute), GivesUpAt: now.Add(-time.Minute)},
	}

	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), strings.Repeat("k", 32))
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	session, err := db.Lead(t.Context(), "")
	check(t, err)
	defer session.Close()
	check(t, session.Commit(t.Context(), &relay.Batch{Added: []relay.Request{approved, waiting, hostile, again}, Events: []relay.Event{
		{Request: 1, At: began, Kind: relay.EventReceived},
		{Request: 3, At: began, Kind: relay.EventFailed, Detail: forged},
		{Request: 1, At: began, Kind: relay.EventPosted, Detail: "slack #dba 1772507167.000200"},
		{Request: 1, At: began.Add(time.Minute), Kind: relay.EventVoted, Actor: votes[0].By, Outcome: relay.Approve},
		{Request: 1, At: approved.ClosedAt, Kind: relay.EventDecided, Actor: approved.Decision.Author(), Outcome: relay.Approve, Detail: "OPS-1432"},
		{Request: 4, At: again.ReceivedAt, Kind: relay.EventReceived},
		{Request: 2, At: waiting.ReceivedAt, Kind: relay.EventReceived},
	}}))
	return db
}

func TestShow(t *testing.T) {
	db := history(t)
	var out strings.Builder
	for _, id := range []string{"7f3c2a9e", "w-", "h1"} {
		out.WriteString("$ relay show " + id + "\n")
		check(t, auditlog.Show(t.Context(), &out, db, id, now))
		out.WriteString("\n")
	}
	golden(t, "show", out.String())
}

func TestList(t *testing.T) {
	db := history(t)
	var out strings.Builder
	check(t, auditlog.NewList(&out, auditlog.Table, now, true).Print(db.Requests(t.Context(), store.RequestFilter{State: relay.Open})))
	for _, format := range formats {
		out.WriteString("\n")
		check(t, auditlog.NewList(&out, format, now, false).Print(db.Requests(t.Context(), store.RequestFilter{})))
	}
	golden(t, "list", out.String())
}
