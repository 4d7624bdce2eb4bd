package card_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/discord"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type example struct {
	name    string
	message relay.Message
}

func examples() []example {
	const refused = "Gate answered 401: check RELAY_GATE_SECRET_HEADER"
	gate, ward := gateRequest(1), wardcellRequest(1)
	edit := func(r relay.Request, change func(*relay.Request)) relay.Request {
		change(&r)
		return r
	}
	byRule := func(o relay.Outcome, result relay.Result, cause string) *relay.Decision {
		return &relay.Decision{Outcome: o, Rule: "sql-guard", Result: result, Cause: cause}
	}
	byAna := func(o relay.Outcome, result relay.Result, cause string) *relay.Decision {
		return &relay.Decision{Outcome: o, Votes: []relay.Vote{{By: "ana@example.com"}}, Result: result, Cause: cause}
	}
	voted := edit(gate, func(r *relay.Request) {
		r.Route, r.Votes = &relay.Route{Quorum: 2}, []relay.Vote{{By: "ana@example.com"}}
	})
	held := edit(gate, func(r *relay.Request) { r.Note = "Rule reads has reached its limit of 60 an hour." })
	ana, ben := []relay.Vote{{By: "ana@example.com"}}, []relay.Vote{{By: "ben@example.com"}}
	byGrant := &relay.Decision{Outcome: relay.Approve, Standing: relay.Grant, Votes: ana, Result: relay.Taken}
	byBlock := &relay.Decision{Outcome: relay.Deny, Standing: relay.Block, Votes: ben, Result: relay.Taken}
	objection := &relay.Decision{Outcome: relay.StopRun, Votes: ben, Result: relay.Sending}
	granted := edit(in(gate, relay.Decided, byAna(relay.Approve, relay.Taken, "")), func(r *relay.Request) {
		r.Decision.Reason, r.Made = "OPS-1234", &relay.StandingTerms{Kind: relay.Grant, Votes: ana, RunOnly: true, Until: expiry}
	})
	blocked := edit(in(gate, relay.Decided, byAna(relay.Deny, relay.Taken, "")), func(r *relay.Request) {
		r.Made = &relay.StandingTerms{Kind: relay.Block, Votes: ana, Until: expiry}
	})
	objected := edit(in(gate, relay.Open, byAna(relay.Approve, relay.Sending, "")), func(r *relay.Request) { r.Objection = objection })
	tooLate := in(objected, relay.Decided, byAna(relay.Approve, relay.Taken, ""))
	rm := func(i int) relay.Request { return shell(i, "rm -rf ./bin") }
	push := func(i int, branch string) relay.Request {
		return shell(i, "cd /srv/checkouts/payments-service && git push --force origin "+branch+" && ./scripts/notify-team.sh --channel releases")
	}
	odd := shell(99, "kubectl delete namespace prod")
	partlyClosed := several(7, rm)
	partlyClosed[0], partlyClosed[1] = in(rm(0), relay.ClosedAtGate, nil), in(rm(1), relay.ClosedAtGate, nil)
	partlyClosed[3] = in(rm(3), relay.Decided, byRule(relay.Deny, relay.Taken, ""))
	backlog := several(256, func(i int) relay.Request { return withInbox(shell(i, "rm -rf ./build/"+strconv.Itoa(i))) })
	backlog[200].Agent = "ci-agent"
	return []example{
		{"open", ask(gate)},
		{"brief", ask(edit(gate, func(r *relay.Request) { r.Route = &relay.Route{Brief: true} }))},
		{"no findings, held back by a guard", ask(edit(gate, func(r *relay.Request) {
			r.Findings, r.Note = nil, "rule read-docs matches, but the preview may be incomplete"
		}))},
		{"hostile text and 300 findings", ask(edit(gate, func(r *relay.Request) {
			r.Tool, r.Agent = "x` ✅ **Approved**", "@everyone <!channel> \u202egnp"
			r.Preview = "```\n[Review](https://evil.example.com)\n" + strings.Repeat("filler\n", 50) + "DROP TABLE users"
			r.Findings = nil
			for _, id := range numbered("rule-%d", 300) {
				r.Findings = append(r.Findings, relay.Finding{RuleID: id})
			}
		}))},
		{"code, an address and a mask", ask(edit(gate, func(r *relay.Request) {
			r.Preview = "find . -name '*.py' | grep '\\.sh$'\r\ncurl -u app:[masked 13 chars] https://api.example.com/run.sh"
		}))},
		{"look-alikes and an imitated cut", ask(edit(gate, func(r *relay.Request) { r.Preview = "rm old\u00a0new ex\u0430mple [9 chars cut]" }))},
		{"ordinary spelling", ask(edit(gate, func(r *relay.Request) { r.Preview = "say 👩\u200d💻 'می\u200cروم' don’t" }))},
		{"reason of several lines", ask(in(gate, relay.Decided, &relay.Decision{Outcome: relay.Deny, Reason: "Not today.\nAsk again on Monday.", Result: relay.Taken}))},
		{"link on localhost", ask(edit(gate, func(r *relay.Request) { r.Secrets.Link = "http://localhost:8080/review/1?t=k" }))},
		{"minimal", relay.Message{Kind: relay.Ask, Requests: []relay.Request{gate}, Minimal: true}},
		{"one of two approvals", ask(voted)},
		{"closed with one of two approvals", ask(edit(in(voted, relay.ClosedAtGate, nil), func(r *relay.Request) { r.Unanswered = true }))},
		{"approved by a person", ask(in(gate, relay.Decided, byAna(relay.Approve, relay.Taken, "")))},
		{"stopped without sign-in", ask(in(gate, relay.Decided, &relay.Decision{Outcome: relay.StopRun, Result: relay.Taken}))},
		{"rule, result unknown", ask(in(gate, relay.Decided, byRule(relay.Approve, relay.Unknown, "no answer in time")))},
		{"person's approval being sent", ask(in(gate, relay.Open, byAna(relay.Approve, relay.Sending, "")))},
		{"person's denial retried", ask(in(gate, relay.Open, byAna(relay.Deny, relay.NotTaken, refused)))},
		{"rule's denial retried", ask(in(gate, relay.Open, byRule(relay.Deny, relay.NotTaken, refused)))},
		{"closed at Gate", ask(in(gate, relay.ClosedAtGate, nil))},
		{"expired", ask(in(gate, relay.Expired, nil))},
		{"expired, denial never taken", ask(in(gate, relay.Expired, byAna(relay.Deny, relay.NotTaken, refused)))},
		{"expired, result unknown", ask(in(gate, relay.Expired, byAna(relay.Deny, relay.Unknown, "")))},
		{"undelivered", ask(in(gate, relay.Undelivered, nil))},
		{"wardcell", ask(ward)},
		{"wardcell, full", ask(edit(ward, func(r *relay.Request) { r.Route = &relay.Route{} }))},
		{"wardcell, opaque", ask(edit(ward, func(r *relay.Request) {
			r.Network = &relay.Network{Host: "db.example.org", Domain: "example.org", Port: 5432, Protocol: "tcp"}
		}))},
		{"wardcell, host allowed", ask(in(ward, relay.Decided, byAna(relay.AlwaysHost, relay.Taken, "")))},
		{"wardcell, denied", ask(in(ward, relay.Decided, &relay.Decision{Outcome: relay.Deny, Reason: "use https://mirror.example.com", Result: relay.Taken}))},
		{"wardcell, expired", ask(in(ward, relay.Expired, nil))},
		{"wardcell, withdrawn", ask(in(edit(ward, func(r *relay.Request) { r.Cause = "the run ended" }), relay.Withdrawn, nil))},
		{"digest", ask(gateRequest(2), voted, ward, in(gate, relay.ClosedAtGate, nil), in(gate, relay.Decided, byAna(relay.Deny, relay.Taken, "")))},
		{"digest, rules held back", ask(held, gate, held)},
		{"digest, all closed", ask(in(gate, relay.Expired, nil), in(ward, relay.Withdrawn, nil))},
		{"digest, minimal", relay.Message{Kind: relay.Ask, Requests: []relay.Request{gate, in(ward, relay.Expired, nil)}, Minimal: true}},
		{"with named approvers", ask(withInbox(gate))},
		{"Gate's timeout comes first", ask(edit(gate, func(r *relay.Request) { r.GivesUpAt = expiry.Add(-20 * time.Minute) }))},
		{"escalated", relay.Message{Kind: relay.Ask, Escalated: true, Requests: []relay.Request{edit(gate, func(r *relay.Request) {
			r.ReceivedAt = expiry.Add(-30 * time.Minute)
		})}}},
		{"approval retried", ask(in(gate, relay.Open, byAna(relay.Approve, relay.Unknown, "no answer in time")))},
		{"refused while an approval is sent", ask(objected)},
		{"refused too late", ask(tooLate)},
		{"approval overruled", ask(edit(in(gate, relay.Decided, &relay.Decision{Outcome: relay.Deny, Votes: ben, Result: relay.Taken}), func(r *relay.Request) {
			r.Overruled, r.Note = byAna(relay.Approve, relay.Unknown, ""), "An approval was sent, result unknown: no answer in time."
		}))},
		{"a grant is made", ask(granted)},
		{"a block is made", ask(blocked)},
		{"answered by a grant", ask(in(gate, relay.Decided, byGrant))},
		{"a block is announced", relay.Message{Kind: relay.BlockNotice, Requests: []relay.Request{blocked}}},
		{"digest, grants and blocks", ask(granted, blocked, in(gate, relay.Decided, byGrant), in(gate, relay.Open, byBlock), objected, tooLate)},
		{"digest, one call repeated", ask(several(7, rm)...)},
		{"digest, repeats partly closed", ask(partlyClosed...)},
		{"digest, the odd one out", ask(append(several(12, rm), odd)...)},
		{"digest, a long preview and several lines", ask(shell(1, strings.Repeat("make clean && ", 20)+"reboot"), shell(2, "cd /srv\nrm -rf *"))},
		{"digest, calls that differ only where they are cut", ask(push(1, "main"), rm(2), push(3, "tmp1"))},
		{"digest, closed with an approval in doubt", ask(in(rm(1), relay.ClosedAtGate, byAna(relay.Approve, relay.Unknown, "Gate's answer was lost")), odd)},
		{"digest, repeats share a link", ask(append(several(59, func(i int) relay.Request { return withInbox(rm(i)) }), withInbox(odd))...)},
		{"digest, ends in counts", relay.Message{Kind: relay.Ask, Requests: backlog, Counted: 253}},
		{"digest, escalated", relay.Message{Kind: relay.Ask, Requests: []relay.Request{odd, rm(1)}, Escalated: true}},
		{"reminder of many", relay.Message{Kind: relay.Reminder, Requests: append(several(30, rm), odd, ward)}},
		{"reminder of more than it lists", relay.Message{Kind: relay.Reminder, Requests: backlog}},
		{"reminder, minimal", relay.Message{Kind: relay.Reminder, Requests: backlog, Minimal: true}},
		{"notice of grants and blocks", relay.Message{
			Kind:     relay.Notice,
			Requests: append(several(39, func(i int) relay.Request { return in(rm(i), relay.Decided, byGrant) }), in(odd, relay.Decided, byBlock)),
			More:     []relay.Tally{{Standing: relay.Block, Votes: ben, Outcome: relay.Deny, Result: relay.Taken, Count: 12}},
		}},
		{"reminder", relay.Message{Kind: relay.Reminder, Requests: []relay.Request{gate}}},
		{"reminder, unsure", relay.Message{Kind: relay.Reminder, Requests: []relay.Request{gate, gate}, Unsure: true}},
		{"notice", relay.Message{
			Kind: relay.Notice,
			Requests: []relay.Request{
				in(gate, relay.Decided, byRule(relay.Approve, relay.Taken, "")),
				in(ward, relay.Decided, byRule(relay.Once, relay.Taken, "")),
				in(gate, relay.Decided, byRule(relay.Approve, relay.Unknown, "")),
				in(gate, relay.Open, byRule(relay.Deny, relay.NotTaken, refused)),
				in(gate, relay.Expired, byRule(relay.StopRun, relay.NotTaken, refused)),
				gate,
			},
			More: []relay.Tally{{Rule: "read-docs", Outcome: relay.Approve, Result: relay.Taken, Count: 40}},
		}},
	}
}

// TestGolden keeps Slack's cards as a reader sees them, and Discord's as markdown.
func TestGolden(t *testing.T) {
	eachPlatform(t, func(t *testing.T, p platform) {
		chat, fake := p.start(t, chatfake.Options{NoRateLimits: true})
		var got strings.Builder
		for i, e := range examples() {
			e.message.Key, e.message.Mentions = strconv.Itoa(i), p.mentions[:1]
			if _, _, err := chat.Post(t.Context(), p.channel, e.message); err != nil {
				t.Fatalf("%s: %v", e.name, err)
			}
			m := fake.Messages()[i]
			if p.name == discord.Platform {
				m.Text = markdown(t, m.Raw)
			}
			fmt.Fprintf(&got, "=== %s (links: %d, pings: %d)\n%s\n\n", e.name, len(m.Links), len(m.Pings), m.Text)
		}
		path := "testdata/" + p.name + ".golden"
		if *update {
			if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got.String()); diff != "" {
			t.Errorf("cards changed; if that is meant, run with -update (-want +got):\n%s", diff)
		}
	})
}

func markdown(t *testing.T, raw string) string {
	var body struct {
		Content    string
		Components []struct{ Components []struct{ Label string } }
	}
	if err := json.Unmarshal([]byte(raw), &body); err != nil {
		t.Fatal(err)
	}
	for _, row := range body.Components {
		for _, button := range row.Components {
			body.Content += "\n[button: " + button.Label + "]"
		}
	}
	return body.Content
}
