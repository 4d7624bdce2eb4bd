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
	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type example struct {
	name    string
	message approval.Message
}

func examples() []example {
	const refused = "Gate answered 401: check RELAY_GATE_SECRET_HEADER"
	gate, ward := gateRequest(1), wardcellRequest(1)
	edit := func(r approval.Request, change func(*approval.Request)) approval.Request {
		change(&r)
		return r
	}
	byRule := func(o approval.Outcome, result approval.Result, cause string) *approval.Decision {
		return &approval.Decision{Outcome: o, Rule: "sql-guard", Result: result, Cause: cause}
	}
	byAna := func(o approval.Outcome, result approval.Result, cause string) *approval.Decision {
		return &approval.Decision{Outcome: o, Votes: []approval.Vote{{By: "ana@example.com"}}, Result: result, Cause: cause}
	}
	voted := edit(gate, func(r *approval.Request) {
		r.Route, r.Votes = &approval.Route{Quorum: 2}, []approval.Vote{{By: "ana@example.com"}}
	})
	held := edit(gate, func(r *approval.Request) { r.Note = "Rule reads has reached its limit of 60 an hour." })
	ana, ben := []approval.Vote{{By: "ana@example.com"}}, []approval.Vote{{By: "ben@example.com"}}
	byGrant := &approval.Decision{Outcome: approval.Approve, Standing: approval.Grant, Votes: ana, Result: approval.Taken}
	byBlock := &approval.Decision{Outcome: approval.Deny, Standing: approval.Block, Votes: ben, Result: approval.Taken}
	objection := &approval.Decision{Outcome: approval.StopRun, Votes: ben, Result: approval.Sending}
	granted := edit(in(gate, approval.Decided, byAna(approval.Approve, approval.Taken, "")), func(r *approval.Request) {
		r.Decision.Reason, r.Made = "OPS-1234", &approval.StandingTerms{Kind: approval.Grant, Votes: ana, RunOnly: true, Until: expiry}
	})
	blocked := edit(in(gate, approval.Decided, byAna(approval.Deny, approval.Taken, "")), func(r *approval.Request) {
		r.Made = &approval.StandingTerms{Kind: approval.Block, Votes: ana, Until: expiry}
	})
	objected := edit(in(gate, approval.Open, byAna(approval.Approve, approval.Sending, "")), func(r *approval.Request) { r.Objection = objection })
	tooLate := in(objected, approval.Decided, byAna(approval.Approve, approval.Taken, ""))
	rm := func(i int) approval.Request { return shell(i, "rm -rf ./bin") }
	push := func(i int, branch string) approval.Request {
		return shell(i, "cd /srv/checkouts/payments-service && git push --force origin "+branch+" && ./scripts/notify-team.sh --channel releases")
	}
	odd := shell(99, "kubectl delete namespace prod")
	partlyClosed := several(7, rm)
	partlyClosed[0], partlyClosed[1] = in(rm(0), approval.ClosedAtGate, nil), in(rm(1), approval.ClosedAtGate, nil)
	partlyClosed[3] = in(rm(3), approval.Decided, byRule(approval.Deny, approval.Taken, ""))
	backlog := several(256, func(i int) approval.Request { return withInbox(shell(i, "rm -rf ./build/"+strconv.Itoa(i))) })
	backlog[200].Agent = "ci-agent"
	return append([]example{
		{"open", ask(gate)},
		{"brief", ask(edit(gate, func(r *approval.Request) { r.Route = &approval.Route{Brief: true} }))},
		{"no findings, held back by a guard", ask(edit(gate, func(r *approval.Request) {
			r.Findings, r.Note = nil, "rule read-docs matches, but the preview may be incomplete"
		}))},
		{"hostile text and 300 findings", ask(edit(gate, func(r *approval.Request) {
			r.Tool, r.Agent = "x` ✅ **Approved**", "@everyone <!channel> \u202egnp"
			r.Preview = "```\n[Review](https://evil.example.com)\n" + strings.Repeat("filler\n", 50) + "DROP TABLE users"
			r.Findings = nil
			for _, id := range numbered("rule-%d", 300) {
				r.Findings = append(r.Findings, approval.Finding{RuleID: id})
			}
		}))},
		{"code, an address and a mask", ask(edit(gate, func(r *approval.Request) {
			r.Preview = "find . -name '*.py' | grep '\\.sh$'\r\ncurl -u app:[masked 13 chars] https://api.example.com/run.sh"
		}))},
		{"look-alikes and an imitated cut", ask(edit(gate, func(r *approval.Request) { r.Preview = "rm old\u00a0new ex\u0430mple [9 chars cut]" }))},
		{"ordinary spelling", ask(edit(gate, func(r *approval.Request) { r.Preview = "say 👩\u200d💻 'می\u200cروم' don’t" }))},
		{"reason of several lines", ask(in(gate, approval.Decided, &approval.Decision{Outcome: approval.Deny, Reason: "Not today.\nAsk again on Monday.", Result: approval.Taken}))},
		{"link on localhost", ask(edit(gate, func(r *approval.Request) { r.Secrets.Link = "http://localhost:8080/review/1?t=k" }))},
		{"minimal", approval.Message{Kind: approval.Ask, Requests: []approval.Request{gate}, Minimal: true}},
		{"one of two approvals", ask(voted)},
		{"closed with one of two approvals", ask(edit(in(voted, approval.ClosedAtGate, nil), func(r *approval.Request) { r.Unanswered = true }))},
		{"approved by a person", ask(in(gate, approval.Decided, byAna(approval.Approve, approval.Taken, "")))},
		{"stopped without sign-in", ask(in(gate, approval.Decided, &approval.Decision{Outcome: approval.StopRun, Result: approval.Taken}))},
		{"rule, result unknown", ask(in(gate, approval.Decided, byRule(approval.Approve, approval.Unknown, "no answer in time")))},
		{"person's approval being sent", ask(in(gate, approval.Open, byAna(approval.Approve, approval.Sending, "")))},
		{"person's denial retried", ask(in(gate, approval.Open, byAna(approval.Deny, approval.NotTaken, refused)))},
		{"rule's denial retried", ask(in(gate, approval.Open, byRule(approval.Deny, approval.NotTaken, refused)))},
		{"closed at Gate", ask(in(gate, approval.ClosedAtGate, nil))},
		{"expired", ask(in(gate, approval.Expired, nil))},
		{"expired, denial never taken", ask(in(gate, approval.Expired, byAna(approval.Deny, approval.NotTaken, refused)))},
		{"expired, result unknown", ask(in(gate, approval.Expired, byAna(approval.Deny, approval.Unknown, "")))},
		{"undelivered", ask(in(gate, approval.Undelivered, nil))},
		{"wardcell", ask(ward)},
		{"wardcell, full", ask(edit(ward, func(r *approval.Request) { r.Route = &approval.Route{} }))},
		{"wardcell, opaque", ask(edit(ward, func(r *approval.Request) {
			r.Network = &approval.Network{Host: "db.example.org", Domain: "example.org", Port: 5432, Protocol: "tcp"}
		}))},
		{"wardcell, host allowed", ask(in(ward, approval.Decided, byAna(approval.AlwaysHost, approval.Taken, "")))},
		{"wardcell, denied", ask(in(ward, approval.Decided, &approval.Decision{Outcome: approval.Deny, Reason: "use https://mirror.example.com", Result: approval.Taken}))},
		{"wardcell, expired", ask(in(ward, approval.Expired, nil))},
		{"wardcell, withdrawn", ask(in(edit(ward, func(r *approval.Request) { r.Cause = "the run ended" }), approval.Withdrawn, nil))},
		{"digest", ask(gateRequest(2), voted, ward, in(gate, approval.ClosedAtGate, nil), in(gate, approval.Decided, byAna(approval.Deny, approval.Taken, "")))},
		{"digest, rules held back", ask(held, gate, held)},
		{"digest, all closed", ask(in(gate, approval.Expired, nil), in(ward, approval.Withdrawn, nil))},
		{"digest, minimal", approval.Message{Kind: approval.Ask, Requests: []approval.Request{gate, in(ward, approval.Expired, nil)}, Minimal: true}},
		{"with named approvers", ask(withInbox(gate))},
		{"Gate's timeout comes first", ask(edit(gate, func(r *approval.Request) { r.GivesUpAt = expiry.Add(-20 * time.Minute) }))},
		{"escalated", approval.Message{Kind: approval.Ask, Escalated: true, Requests: []approval.Request{edit(gate, func(r *approval.Request) {
			r.ReceivedAt = expiry.Add(-30 * time.Minute)
		})}}},
		{"approval retried", ask(in(gate, approval.Open, byAna(approval.Approve, approval.Unknown, "no answer in time")))},
		{"refused while an approval is sent", ask(objected)},
		{"refused too late", ask(tooLate)},
		{"approval overruled", ask(edit(in(gate, approval.Decided, &approval.Decision{Outcome: approval.Deny, Votes: ben, Result: approval.Taken}), func(r *approval.Request) {
			r.Overruled, r.Note = byAna(approval.Approve, approval.Unknown, ""), "An approval was sent, result unknown: no answer in time."
		}))},
		{"a grant is made", ask(granted)},
		{"a block is made", ask(blocked)},
		{"answered by a grant", ask(in(gate, approval.Decided, byGrant))},
		{"a block is announced", approval.Message{Kind: approval.BlockNotice, Requests: []approval.Request{blocked}}},
		{"digest, grants and blocks", ask(granted, blocked, in(gate, approval.Decided, byGrant), in(gate, approval.Open, byBlock), objected, tooLate)},
		{"digest, one call repeated", ask(several(7, rm)...)},
		{"digest, repeats partly closed", ask(partlyClosed...)},
		{"digest, the odd one out", ask(append(several(12, rm), odd)...)},
		{"digest, a long preview and several lines", ask(shell(1, strings.Repeat("make clean && ", 20)+"reboot"), shell(2, "cd /srv\nrm -rf *"))},
		{"digest, calls that differ only where they are cut", ask(push(1, "main"), rm(2), push(3, "tmp1"))},
		{"digest, calls that differ only under a mask", ask(calling(1, "login", `{"password":"Flannel42Pond"}`), calling(2, "login", `{"password":"Granite77Lake"}`))},
		{"digest, closed with an approval in doubt", ask(in(rm(1), approval.ClosedAtGate, byAna(approval.Approve, approval.Unknown, "Gate's answer was lost")), odd)},
		{"digest, repeats share a link", ask(append(several(59, func(i int) approval.Request { return withInbox(rm(i)) }), withInbox(odd))...)},
		{"digest, ends in counts", approval.Message{Kind: approval.Ask, Requests: backlog, Counted: 253}},
		{"digest, escalated", approval.Message{Kind: approval.Ask, Requests: []approval.Request{odd, rm(1)}, Escalated: true}},
		{"reminder of many", approval.Message{Kind: approval.Reminder, Requests: append(several(30, rm), odd, ward)}},
		{"reminder of more than it lists", approval.Message{Kind: approval.Reminder, Requests: backlog}},
		{"reminder, minimal", approval.Message{Kind: approval.Reminder, Requests: backlog, Minimal: true}},
		{"notice of grants and blocks", approval.Message{
			Kind:     approval.Notice,
			Requests: append(several(39, func(i int) approval.Request { return in(rm(i), approval.Decided, byGrant) }), in(odd, approval.Decided, byBlock)),
			More:     []approval.Tally{{Standing: approval.Block, Votes: ben, Outcome: approval.Deny, Result: approval.Taken, Count: 12}},
		}},
		{"reminder", approval.Message{Kind: approval.Reminder, Requests: []approval.Request{gate}}},
		{"reminder, unsure", approval.Message{Kind: approval.Reminder, Requests: []approval.Request{gate, gate}, Unsure: true}},
		{"notice", approval.Message{
			Kind: approval.Notice,
			Requests: []approval.Request{
				in(gate, approval.Decided, byRule(approval.Approve, approval.Taken, "")),
				in(ward, approval.Decided, byRule(approval.Once, approval.Taken, "")),
				in(gate, approval.Decided, byRule(approval.Approve, approval.Unknown, "")),
				in(gate, approval.Open, byRule(approval.Deny, approval.NotTaken, refused)),
				in(gate, approval.Expired, byRule(approval.StopRun, approval.NotTaken, refused)),
				gate,
			},
			More: []approval.Tally{{Rule: "read-docs", Outcome: approval.Approve, Result: approval.Taken, Count: 40}},
		}},
	}, jsonExamples()...)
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
