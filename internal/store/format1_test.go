package store_test

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

// version1 is what testdata/v1.sqlite holds. That file is never made again: it
// stands for the databases that people already have.
func version1() journal.Batch {
	target := func(platform, channel, mention string) []approval.Target {
		return []approval.Target{{Destination: approval.Destination{Platform: platform, Channel: channel}, Mentions: []string{mention}}}
	}
	return journal.Batch{
		Added: []approval.Request{{
			Seq: 3,
			Question: approval.Question{
				ID: "id", Source: approval.SourceGate, Agent: "agent", Run: "run", Tool: "tool", Preview: "preview",
				Findings: []approval.Finding{{RuleID: "rule-id", Action: "action", Detail: "detail"}},
				Network:  &approval.Network{Host: "a.example.com", Domain: "example.com", Port: 443, Protocol: "http", Method: "GET", Path: "/p", Zone: "zone"},
				Outcomes: []approval.Outcome{approval.Approve, approval.Deny}, ExpiresAt: epoch.Add(time.Hour),
			},
			Subject:     "a.example.com",
			Fingerprint: approval.Fingerprint{1, 15: 2},
			ReceivedAt:  epoch.Add(1),
			Route: &approval.Route{
				Name: "route", To: target("slack", "C1", "U1"), Fallback: target("discord", "2", "role:2"), Brief: true,
				RemindAfter: time.Minute, EscalateAfter: time.Hour, EscalateTo: target("slack", "C3", "U3"),
				Approvers: []string{"group:dba"}, Quorum: 2,
			},
			Secrets: approval.Secrets{Link: "link", PageDigest: &approval.TokenDigest{3, 31: 4}, ReviewURL: "review", DecisionURL: "decision", Token: "t", Inbound: &approval.Inbound{Secret: "s"}},
			Status: approval.Status{
				State: approval.Open, ClosedAt: epoch.Add(2), KeepUntil: epoch.Add(3), Cause: "cause", Note: "note",
				Votes: []approval.Vote{{By: "a@example.com", Outcome: approval.Approve}},
				Decision: &approval.Decision{
					Outcome: approval.Deny, Rule: "rule", Votes: []approval.Vote{{By: "b@example.com", Outcome: approval.Deny}}, Reason: "reason", Result: approval.Unknown, Cause: "why", UnderWay: true,
				},
				Charged: "charged", Admission: approval.Acknowledged, GuardMemo: "live", Revision: 5,
			},
		}},
		Postings: []approval.Posting{{
			ID: 4, Key: "key", Kind: approval.Ask, To: approval.Destination{Platform: "slack", Channel: "C1"},
			Members: []int64{3}, Mentions: []string{"U1"},
			More:  []approval.Tally{{Rule: "rule", Outcome: approval.Approve, Result: approval.Taken, Count: 6}},
			Stage: approval.Deleted, Ref: approval.Ref{Channel: "C4", ID: "1.2"}, PostedAt: epoch.Add(4),
			Shown: 7, Reminders: 8, RemindedAt: epoch.Add(5),
		}},
		Events: []approval.Event{{Request: 3, At: epoch, Kind: approval.EventVoted, Actor: "a@example.com", Outcome: approval.Approve, Detail: "detail"}},
	}
}

// awkwardVersion1 is what testdata/v1-awkward.sqlite holds, also written by format 1's
// own code: text that is not UTF-8, a time past the year 9999, a charge on a rule's
// cap, and a request that is only history.
func awkwardVersion1() journal.Batch {
	const raw = "é\x00\xff\xed\xa0\x80'\""
	open, charged, past := request(1), closed(request(2), epoch, epoch.Add(time.Hour)), closed(request(3), epoch.Add(-time.Hour), epoch.Add(-time.Hour))
	open.Agent, open.Run, open.Tool, open.Subject, open.Preview = "agent"+raw, "run"+raw, "tool"+raw, "tool"+raw, "preview"+raw
	open.ExpiresAt, open.Secrets.Token = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), "token"+raw
	open.Votes = []approval.Vote{{By: "a@example.com", Outcome: approval.Approve}, {By: raw, Outcome: approval.Approve}}
	charged.State, charged.Charged, charged.KeepUntil = approval.Decided, "small", open.ExpiresAt.Add(5*time.Minute)
	charged.Decision = &approval.Decision{Outcome: approval.Approve, Rule: "small", Result: approval.Taken}
	past.State, past.Admission, past.Escalated, past.Route = approval.Undelivered, approval.Refused, true, nil
	batch := journal.Batch{
		Added:    []approval.Request{open, charged, past},
		Postings: []approval.Posting{{ID: 1, Key: raw, Kind: approval.Ask, Members: []int64{1}, Minimal: true, Stage: approval.Frozen}},
	}
	for _, seq := range []int64{3, 1, 2, 1} {
		batch.Events = append(batch.Events, approval.Event{Request: seq, At: epoch, Kind: approval.EventPosted, Actor: raw, Detail: raw})
	}
	return batch
}
