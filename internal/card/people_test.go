package card_test

import (
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
)

func TestWhoDecidedIsMentionedWithoutAPing(t *testing.T) {
	var votes []approval.Vote
	for _, p := range []approval.Person{
		{Subject: "slack:U0ANA", Email: "ana@example.com"}, {Subject: "discord:user:71"}, {Subject: "oidc:1", Alias: "ben@example.com"},
	} {
		votes = append(votes, p.Vote(approval.Approve))
	}
	counting := gateRequest(1)
	counting.Route, counting.Votes = &approval.Route{Quorum: 4}, votes
	decided := in(gateRequest(1), approval.Decided, &approval.Decision{Outcome: approval.Approve, Result: approval.Taken, Votes: votes})

	eachPlatform(t, func(t *testing.T, p platform) {
		want := map[string]string{"slack": "@U0ANA, discord:user:71, unverified ben(at)", "discord": "ana@example.com, @71, unverified ben(at)"}[p.name]
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		// A card that is posted anew, as in an escalation, can already have votes.
		ref, _, err := chat.Post(t.Context(), p.channel, ask(counting))
		if err != nil || len(fake.Messages()[0].Pings) > 0 {
			t.Fatalf("the post pinged %q, %v", fake.Messages()[0].Pings, err)
		}
		for _, r := range []approval.Request{counting, decided} {
			_, err := chat.Edit(t.Context(), ref, ask(r))
			if text := fake.Messages()[0].Text; err != nil || !strings.Contains(text, want) {
				t.Errorf("%v; want %q in:\n%s", err, want, text)
			}
		}
	})
}
