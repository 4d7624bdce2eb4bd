package store_test

import (
	"os"
	"testing"
	"time"

	"gaterelay/internal/store"
	"gaterelay/relay"
)

// version1 is what testdata/v1.sqlite holds. That file is never made again: it
// stands for the databases that people already have.
func version1() relay.Batch {
	target := func(platform, channel, mention string) []relay.Target {
		return []relay.Target{{Destination: relay.Destination{Platform: platform, Channel: channel}, Mentions: []string{mention}}}
	}
	return relay.Batch{
		Added: []relay.Request{{
			Seq: 3,
			Question: relay.Question{
				ID: "id", Source: relay.SourceGate, Agent: "agent", Run: "run", Tool: "tool", Preview: "preview",
				Findings: []relay.Finding{{RuleID: "rule-id", Action: "action", Detail: "detail"}},
				Network:  &relay.Network{Host: "a.example.com", Domain: "example.com", Port: 443, Protocol: "http", Method: "GET", Path: "/p", Zone: "zone"},
				Outcomes: []relay.Outcome{relay.Approve, relay.Deny}, ExpiresAt: epoch.Add(time.Hour),
			},
			Fingerprint: relay.Fingerprint{1, 15: 2},
			ReceivedAt:  epoch.Add(1),
			Route: &relay.Route{
				Name: "route", To: target("slack", "C1", "U1"), Fallback: target("discord", "2", "role:2"), Brief: true,
				RemindAfter: time.Minute, EscalateAfter: time.Hour, EscalateTo: target("slack", "C3", "U3"),
				Approvers: []string{"group:dba"}, Quorum: 2,
			},
			Secrets: relay.Secrets{Link: "link", PageDigest: relay.TokenDigest{3, 31: 4}, ReviewURL: "review", DecisionURL: "decision", Token: "t", InboundSecret: "s"},
			Status: relay.Status{
				State: relay.Open, ClosedAt: epoch.Add(2), KeepUntil: epoch.Add(3), Cause: "cause", Note: "note",
				Votes: []relay.Vote{{By: "a@example.com", Outcome: relay.Approve}},
				Decision: &relay.Decision{
					Outcome: relay.Deny, Rule: "rule", By: []string{"b@example.com"}, Reason: "reason", Result: relay.Unknown, Cause: "why", Noticed: true, UnderWay: true,
				},
				Charged: "charged", Acknowledged: true, FellBack: true, LinkTrust: relay.LinkSeenLive, Revision: 5,
			},
		}},
		Postings: []relay.Posting{{
			ID: 4, Key: "key", Kind: relay.Ask, To: relay.Destination{Platform: "slack", Channel: "C1"},
			Members: []int64{3}, Mentions: []string{"U1"},
			More:      []relay.Tally{{Rule: "rule", Outcome: relay.Approve, Result: relay.Taken, Count: 6}},
			Attempted: true, Ref: relay.Ref{Channel: "C4", ID: "1.2"}, PostedAt: epoch.Add(4),
			Shown: 7, Deleted: true, Reminders: 8, RemindedAt: epoch.Add(5),
		}},
		Events: []relay.Event{{Request: 3, At: epoch, Kind: relay.EventVoted, Actor: "a@example.com", Outcome: relay.Approve, Detail: "detail"}},
	}
}

func TestOpensVersion1(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v1.sqlite")
	check(t, err)
	path, want := sqliteDSN(t), version1()
	check(t, os.WriteFile(path, fixture, 0o600))

	a := lead(t, path, sealKey)
	equal(t, a.load(epoch), relay.Snapshot{Requests: want.Added, Postings: want.Postings, LastSeq: 3})
	equal(t, all(t, a.db.Events(t.Context(), store.Filter{})), []store.Record{
		{Event: want.Events[0], ID: "id", Source: relay.SourceGate, Agent: "agent", Tool: "a.example.com", State: relay.Open},
	})
}
