package store_test

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

// version2 is what testdata/v2.sqlite holds, written by format 2's own code. That file is
// never made again. It has secrets that format 2 shortened and some that it did not, a
// grant, a block, and a request that a rule closed, one that a person did, and one that expired.
func version2() journal.Batch {
	batch := awkwardVersion1()
	ana := approval.Vote{By: "ana@example.com", Outcome: approval.Approve}

	masked := request(4)
	masked.ExpiresAt, masked.GivesUpAt = epoch.AddDate(1000, 0, 0), epoch.Add(time.Minute)
	masked.Call, masked.Fingerprint, masked.PolicyHash = approval.CallKey{1, 2}, approval.Fingerprint{3, 4}, "3fa94c0be217"
	masked.Secrets.Link, masked.Secrets.PageDigest = "https://relay.example.com/review/4?t=page", &approval.TokenDigest{5}
	masked.Secrets.Unmasked = &approval.Question{ID: masked.ID, Preview: "password=unmasked"}
	masked.Secrets.Inbound = &approval.Inbound{Secret: "shared", Header: "Authorization", Scheme: "Bearer"}

	terms := approval.StandingTerms{Kind: approval.Grant, Votes: []approval.Vote{ana}, RunOnly: true, MadeAt: epoch, Until: epoch.Add(time.Hour)}
	granted := closed(request(5), epoch.Add(time.Minute), epoch.Add(time.Minute))
	granted.State, granted.Made = approval.Decided, &terms
	granted.Decision = &approval.Decision{Outcome: approval.Approve, Votes: terms.Votes, Result: approval.Taken}

	batch.Added = append(batch.Added, masked, granted)
	batch.StandingAnswers = []approval.StandingAnswer{
		{ID: 1, StandingTerms: terms, Uses: 2, Origin: 5, Question: granted.Question, Route: route, Key: approval.CallKey{6}, RunKey: approval.CallKey{7}, KeyID: approval.CallKey{8}},
		{ID: 2, StandingTerms: approval.StandingTerms{Kind: approval.Block, Until: terms.Until}, Origin: 3, Route: route, Key: approval.CallKey{9}, Lifted: []string{"other"}},
	}
	batch.Events = append(batch.Events, approval.Event{Request: 5, At: epoch, Kind: approval.EventDecided, Actor: ana.By, Outcome: approval.Approve})
	return batch
}
