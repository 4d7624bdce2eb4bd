package store_test

import (
	"time"

	"gaterelay/relay"
)

// version2 is what testdata/v2.sqlite holds, written by format 2's own code. That file is
// never made again. It has secrets that format 2 shortened and some that it did not, a
// grant, a block, and a request that a rule closed, one that a person did, and one that expired.
func version2() relay.Batch {
	batch := awkwardVersion1()
	ana := relay.Vote{By: "ana@example.com", Outcome: relay.Approve}

	masked := request(4)
	masked.ExpiresAt, masked.GivesUpAt = epoch.AddDate(1000, 0, 0), epoch.Add(time.Minute)
	masked.Call, masked.Fingerprint, masked.PolicyHash = relay.CallKey{1, 2}, relay.Fingerprint{3, 4}, "3fa94c0be217"
	masked.Secrets.Link, masked.Secrets.PageDigest = "https://relay.example.com/review/4?t=page", &relay.TokenDigest{5}
	masked.Secrets.Unmasked = &relay.Question{ID: masked.ID, Preview: "password=unmasked"}
	masked.Secrets.Inbound = &relay.Inbound{Secret: "shared", Header: "Authorization", Scheme: "Bearer"}

	terms := relay.StandingTerms{Kind: relay.Grant, Votes: []relay.Vote{ana}, RunOnly: true, MadeAt: epoch, Until: epoch.Add(time.Hour)}
	granted := closed(request(5), epoch.Add(time.Minute), epoch.Add(time.Minute))
	granted.State, granted.Made = relay.Decided, &terms
	granted.Decision = &relay.Decision{Outcome: relay.Approve, Votes: terms.Votes, Result: relay.Taken}

	batch.Added = append(batch.Added, masked, granted)
	batch.StandingAnswers = []relay.StandingAnswer{
		{ID: 1, StandingTerms: terms, Uses: 2, Origin: 5, Question: granted.Question, Route: route, Key: relay.CallKey{6}, RunKey: relay.CallKey{7}, KeyID: relay.CallKey{8}},
		{ID: 2, StandingTerms: relay.StandingTerms{Kind: relay.Block, Until: terms.Until}, Origin: 3, Route: route, Key: relay.CallKey{9}, Lifted: []string{"other"}},
	}
	batch.Events = append(batch.Events, relay.Event{Request: 5, At: epoch, Kind: relay.EventDecided, Actor: ana.By, Outcome: relay.Approve})
	return batch
}
