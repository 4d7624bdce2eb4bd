package auditlog_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/store"
	"gaterelay/internal/store/history"
	"gaterelay/relay/journal"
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

// sample holds an approved call, a question that waits, and a hostile call whose id was used twice.
func sample(t *testing.T) *store.DB {
	slack := func(channel string) []approval.Target {
		return []approval.Target{{Destination: approval.Destination{Platform: "slack", Channel: channel}}}
	}
	began, votes := now.Add(-26*time.Hour), []approval.Vote{{By: "ana@example.com", Outcome: approval.Approve}, {By: "bo@example.com", Outcome: approval.Approve}}
	approved := approval.Request{
		Seq: 1, Subject: "run_sql", ReceivedAt: began, PolicyHash: "3fa94c0be217",
		Question: approval.Question{
			ID: "7f3c2a9e-5b1d-4c08-9a64-2e8d1f0b6c55", Source: approval.SourceGate, Agent: "billing-agent", Run: "run-8812",
			Preview: "DELETE FROM invoices\n\tWHERE issued_at < '2020-01-01'", ExpiresAt: began.Add(30 * time.Minute),
			Findings: []approval.Finding{{RuleID: "destructive-sql", Action: "Escalate", Detail: "The statement deletes rows."}, {RuleID: "prod"}},
		},
		Route: &approval.Route{
			Name: "databases", To: slack("#dba"), Fallback: slack("#ops"), EscalateAfter: 5 * time.Minute, EscalateTo: slack("#leads"),
			Approvers: []string{"ana@example.com", "group:dba"}, Quorum: 2, EscalateApprovers: []string{"group:leads"}, Owner: "cho@example.com",
		},
		Status: approval.Status{
			State: approval.Decided, ClosedAt: began.Add(95 * time.Second), Votes: votes[:1],
			Made:     &approval.StandingTerms{Kind: approval.Grant, Votes: votes, RunOnly: true, Until: began.Add(time.Hour)},
			Decision: &approval.Decision{Outcome: approval.Approve, Votes: votes, Reason: "OPS-1432", Result: approval.Taken},
		},
	}
	waiting := approval.Request{
		Seq: 2, Subject: "pkg.go.dev", ReceivedAt: now.Add(-3 * time.Minute), Route: &approval.Route{Name: "default (wardcell)", To: slack("#ops")},
		Question: approval.Question{
			ID: "w-91c0d3a47be25f6081ad44e7", Source: approval.SourceWardcell, Agent: "laptop", ExpiresAt: now.Add(57 * time.Minute),
			Network: &approval.Network{Host: "pkg.go.dev", Port: 443, Protocol: "http", Method: "GET", Path: "/net/http", Zone: "work"},
		},
		Status: approval.Status{State: approval.Open},
	}
	const forged = "ls\nState      decided\r\x1b[2J\u202e\xff"
	hostile := approval.Request{
		Seq: 3, Subject: forged, ReceivedAt: began,
		Question: approval.Question{
			ID: "h1", Source: approval.SourceGate, Agent: forged, Run: forged, Preview: forged,
			Findings: []approval.Finding{{RuleID: forged}}, ExpiresAt: began.Add(time.Minute),
		},
		Status: approval.Status{
			State: approval.Expired, ClosedAt: began.Add(time.Minute),
			Overruled: &approval.Decision{Outcome: approval.Approve, Votes: votes[:1], Result: approval.NotTaken},
			Decision:  &approval.Decision{Outcome: approval.Deny, Reason: forged, Result: approval.Unknown, Cause: "Gate did not answer"},
		},
	}
	again := approval.Request{
		Seq: 4, Subject: "Edit", ReceivedAt: now.Add(-11 * time.Minute), Status: approval.Status{State: approval.Open, Note: "rule small is over its cap"},
		Question: approval.Question{ID: "h1", Source: "ask", Tool: "Edit", Directory: "/src/shop", Purpose: "Fix the greeting",
			Preview:   `{"file_path":"caf\u00e9.go","old_string":"a\nb","new_string":"a\nc","note":"x\nState      decided"}`,
			ExpiresAt: now.Add(19 * time.Minute), GivesUpAt: now.Add(-time.Minute)},
	}

	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db"), strings.Repeat("k", 32))
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	session, err := db.Lead(t.Context(), "")
	check(t, err)
	defer session.Close()
	check(t, session.Commit(t.Context(), &journal.Batch{Added: []approval.Request{approved, waiting, hostile, again}, Events: []approval.Event{
		{Request: 1, At: began, Kind: approval.EventReceived},
		{Request: 3, At: began, Kind: approval.EventFailed, Detail: forged},
		{Request: 1, At: began, Kind: approval.EventPosted, Detail: "slack #dba 1772507167.000200"},
		{Request: 1, At: began.Add(time.Minute), Kind: approval.EventVoted, Actor: votes[0].By, Outcome: approval.Approve},
		{Request: 1, At: approved.ClosedAt, Kind: approval.EventDecided, Actor: approved.Decision.Author(), Outcome: approval.Approve, Detail: "OPS-1432"},
		{Request: 4, At: again.ReceivedAt, Kind: approval.EventReceived},
		{Request: 2, At: waiting.ReceivedAt, Kind: approval.EventReceived},
	}}))
	return db
}

func TestShow(t *testing.T) {
	db := sample(t)
	var out strings.Builder
	for _, id := range []string{"7f3c2a9e", "w-", "h1"} {
		out.WriteString("$ relay show " + id + "\n")
		check(t, auditlog.Show(t.Context(), &out, db, id, now))
		out.WriteString("\n")
	}
	golden(t, "show", out.String())
}

func TestList(t *testing.T) {
	db := sample(t)
	var out strings.Builder
	check(t, auditlog.NewList(&out, auditlog.Table, now, true).Print(history.Requests(t.Context(), db, history.RequestFilter{State: approval.Open}, history.Period{})))
	for _, format := range formats {
		out.WriteString("\n")
		check(t, auditlog.NewList(&out, format, now, false).Print(history.Requests(t.Context(), db, history.RequestFilter{}, history.Period{})))
	}
	golden(t, "list", out.String())
}
