package store_test

import (
	"time"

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
			Subject:     "a.example.com",
			Fingerprint: relay.Fingerprint{1, 15: 2},
			ReceivedAt:  epoch.Add(1),
			Route: &relay.Route{
				Name: "route", To: target("slack", "C1", "U1"), Fallback: target("discord", "2", "role:2"), Brief: true,
				RemindAfter: time.Minute, EscalateAfter: time.Hour, EscalateTo: target("slack", "C3", "U3"),
				Approvers: []string{"group:dba"}, Quorum: 2,
			},
			Secrets: relay.Secrets{Link: "link", PageDigest: &relay.TokenDigest{3, 31: 4}, ReviewURL: "review", DecisionURL: "decision", Token: "t", Inbound: &relay.Inbound{Secret: "s"}},
			Status: relay.Status{
				State: relay.Open, ClosedAt: epoch.Add(2), KeepUntil: epoch.Add(3), Cause: "cause", Note: "note",
				Votes: []relay.Vote{{By: "a@example.com", Outcome: relay.Approve}},
				Decision: &relay.Decision{
					Outcome: relay.Deny, Rule: "rule", Votes: []relay.Vote{{By: "b@example.com", Outcome: relay.Deny}}, Reason: "reason", Result: relay.Unknown, Cause: "why", Noticed: true, UnderWay: true,
				},
				Charged: "charged", Admission: relay.Acknowledged, FellBack: true, LinkTrust: relay.LinkSeenLive, Revision: 5,
			},
		}},
		Postings: []relay.Posting{{
			ID: 4, Key: "key", Kind: relay.Ask, To: relay.Destination{Platform: "slack", Channel: "C1"},
			Members: []int64{3}, Mentions: []string{"U1"},
			More:  []relay.Tally{{Rule: "rule", Outcome: relay.Approve, Result: relay.Taken, Count: 6}},
			Stage: relay.Deleted, Ref: relay.Ref{Channel: "C4", ID: "1.2"}, PostedAt: epoch.Add(4),
			Shown: 7, Reminders: 8, RemindedAt: epoch.Add(5),
		}},
		Events: []relay.Event{{Request: 3, At: epoch, Kind: relay.EventVoted, Actor: "a@example.com", Outcome: relay.Approve, Detail: "detail"}},
	}
}

// awkwardVersion1 is what testdata/v1-awkward.sqlite holds, also written by format 1's
// own code: text that is not UTF-8, a time past the year 9999, a charge on a rule's
// cap, and a request that is only history.
func awkwardVersion1() relay.Batch {
	const raw = "é\x00\xff\xed\xa0\x80'\""
	open, charged, past := request(1), closed(request(2), epoch, epoch.Add(time.Hour)), closed(request(3), epoch.Add(-time.Hour), epoch.Add(-time.Hour))
	open.Agent, open.Run, open.Tool, open.Subject, open.Preview = "agent"+raw, "run"+raw, "tool"+raw, "tool"+raw, "preview"+raw
	open.ExpiresAt, open.Secrets.Token = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), "token"+raw
	open.Votes = []relay.Vote{{By: "a@example.com", Outcome: relay.Approve}, {By: raw, Outcome: relay.Approve}}
	charged.State, charged.Charged, charged.KeepUntil = relay.Decided, "small", open.ExpiresAt.Add(5*time.Minute)
	charged.Decision = &relay.Decision{Outcome: relay.Approve, Rule: "small", Result: relay.Taken}
	past.State, past.Admission, past.Escalated, past.Route = relay.Undelivered, relay.Refused, true, nil
	batch := relay.Batch{
		Added:    []relay.Request{open, charged, past},
		Postings: []relay.Posting{{ID: 1, Key: raw, Kind: relay.Ask, Members: []int64{1}, Minimal: true, Stage: relay.Frozen}},
	}
	for _, seq := range []int64{3, 1, 2, 1} {
		batch.Events = append(batch.Events, relay.Event{Request: seq, At: epoch, Kind: relay.EventPosted, Actor: raw, Detail: raw})
	}
	return batch
}
