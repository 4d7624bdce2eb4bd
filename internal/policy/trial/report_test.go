package trial_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/policy/trial"
)

const reportRules = `rules:
- {name: reads, decide: approve, max_per_hour: 2, match: {tool: read, findings: f}}
- {name: drops, decide: deny, match: {tool: "drop*"}}
- {name: trial, decide: deny, shadow: true, match: {agent: bot, tool: read}}`

func TestExplanationText(t *testing.T) {
	var out strings.Builder
	q := gate("read", "x", "f")
	if err := trial.Explain(&out, q, mustParse(t, reportRules).Explain(q, time.Now())); err != nil {
		t.Fatal(err)
	}
	want := `call:       agent "bot", tool "read", findings "f", preview "x"
route:      default
to:         slack C0MAIN
approvers:  group:ops
verdict:    approve, by rule reads (at most 2 an hour)

RULE   DECIDE         MATCH  WHY
drops  deny           no     tool "read" does not match
trial  deny (shadow)  yes    only recorded
reads  approve        yes    decides
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestReplay(t *testing.T) {
	decided := func(o approval.Outcome, rule string, by ...string) approval.Status {
		var votes []approval.Vote
		for _, name := range by {
			votes = append(votes, approval.Vote{By: name})
		}
		return approval.Status{State: approval.Decided, Decision: &approval.Decision{Outcome: o, Rule: rule, Votes: votes, Result: approval.Taken}}
	}
	var out strings.Builder
	replay := trial.NewReplay(mustParse(t, reportRules), &out)
	for _, c := range []struct {
		minute int
		tool   string
		status approval.Status
	}{
		{0, "read", decided(approval.Approve, "")},
		{1, "read", approval.Status{State: approval.ClosedAtGate}},
		{2, "read", decided(approval.Approve, "old")}, // over the cap
		{3, "drop\x1b", decided(approval.Approve, "", "ana@example.com")},
		{4, "other", decided(approval.Deny, "")},
		{60, "read", decided(approval.Approve, "old")},
	} {
		req := approval.Request{Question: *gate(c.tool, "x", "f"), ReceivedAt: time.Date(2026, 8, 1, 0, c.minute, 0, 0, time.UTC), Status: c.status}
		req.ID = "id"
		if err := replay.Add(req); err != nil {
			t.Fatal(err)
		}
	}
	if err := replay.WriteSummary(); err != nil {
		t.Fatal(err)
	}
	want := `2026-08-01T00:02:00Z  id  read: was approve by rule:old, would ask a person
2026-08-01T00:03:00Z  id  drop\x1b: was approve by ana@example.com, would deny by rule:drops

requests:         6
would decide:     4 (3 approved, 1 refused)
questions saved:  3
differences:      2
unknown outcomes: 1 (would be decided, with nothing to compare)
shadow matches:   4
masked requests:  0 (judged on masked text, so a pattern for the secret did not match)
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestExplanationShowsTheValueThatDidNotMatch(t *testing.T) {
	p := mustParse(t, `rules:
- {name: a, decide: deny, match: {agent: other}}
- {name: b, decide: deny, match: {preview: ls}}
- {name: c, decide: deny, match: {findings: x}}
- {name: d, decide: deny, match: {host: a.test}}
- {name: e, decide: approve, match: {tool: t, findings: f}}`)
	var got []string
	for _, r := range p.Explain(gate("t", "\x1b[2J\tghp_"+strings.Repeat("a1", 18), "g", "f"), time.Now()).Rules {
		got = append(got, r.Why)
	}
	want := []string{
		`agent "bot" does not match`,
		`preview "\x1b[2J\t[masked 40 chars]" does not match as a whole`,
		`findings "f", "g" do not match`,
		"it is not for source gate",
		`the request has a finding that the rule does not list: "g"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplayKnowsGrantsEndsAndMasks(t *testing.T) {
	var out strings.Builder
	replay := trial.NewReplay(mustParse(t, `rules:
- {name: reads, decide: approve, until: 2026-08-02, match: {tool: read, findings: f}}
- {name: look, decide: ask, match: {tool: odd}}
- {name: keys, decide: deny, match: {preview: '.*ghp_.*'}}`), &out)
	granted := answered(gate("read", "x", "f"), approval.Approve)
	granted.Decision.Standing = approval.Grant
	stillGranted, overridden := granted, granted
	stillGranted.Tool, overridden.Tool = "other", "odd"
	ruled := answered(gate("t", "[masked 40 chars]"), approval.Deny)
	ruled.Decision.Rule = "keys"
	for _, req := range []approval.Request{granted, stillGranted, overridden, ruled} {
		if err := replay.Add(req); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(trial.Totals{Requests: 4, Approved: 1, Differ: 2, Masked: 1}, replay.Totals); diff != "" {
		t.Error(diff)
	}
	if !strings.HasSuffix(out.String(), "t: was deny by rule:keys, would ask a person (judged on masked text)\n") {
		t.Error(out.String())
	}
}

func TestExplanationNamesTheConditionCommandOrField(t *testing.T) {
	p := mustParse(t, `agents: {laptop: {owner: ana@example.com}}
routes: [{name: slow, match: {when: args.timeout > 60}}]
rules:
- {name: no-push, decide: deny, match: {command: git push}}
- {name: long, decide: deny, match: {when: args.timeout > 600}}
- {name: tests, decide: approve, match: {source: ask, tool: Bash, command: go test **}}
- {name: gate, decide: approve, match: {tool: Bash, findings: f}}`)
	q := ask("Bash", `{"command":"go test; git -C a push","timeout":"90"}`)
	var out strings.Builder
	if err := trial.Explain(&out, q, p.Explain(q, time.Now())); err != nil {
		t.Fatal(err)
	}
	want := `call:       agent "laptop", tool "Bash", preview "{\"command\":\"go test; git -C a push\",\"timeout\":\"90\"}"
route:      slow (ask)
because:    "args.timeout > 60" cannot be evaluated: a field has another type than it needs
to:         slack C0MAIN
approvers:  group:ops
owner:      ana@example.com
verdict:    deny, by rule no-push

RULE     DECIDE   MATCH   WHY
long     deny     unsure  "args.timeout > 600" cannot be evaluated: a field has another type than it needs; a person decides unless a rule refuses
no-push  deny     yes     command "git -C a push" matches; decides
gate     approve  no      it does not say source: ask
tests    approve  no      command "git -C a push" matches no pattern
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestReplayUsesEachRequestsOwnTime(t *testing.T) {
	replay := trial.NewReplay(mustParse(t, "rules: [{name: night, decide: deny, match: {when: now.getHours() < 6}}]"), io.Discard)
	for hour := range 24 {
		if err := replay.Add(approval.Request{Question: *gate("t", "x"), ReceivedAt: time.Date(2026, 8, 1, hour, 0, 0, 0, time.UTC)}); err != nil {
			t.Fatal(err)
		}
	}
	if replay.Refused != 6 {
		t.Errorf("%+v", replay.Totals)
	}
}

func TestReplayComparesWithAnAnswerThatCameTooLate(t *testing.T) {
	var out strings.Builder
	late := answered(gate("read", "x", "f"), approval.Deny)
	late.Decision.Result, late.Terminal = approval.NotTaken, approval.RanAtTerminal
	if err := trial.NewReplay(mustParse(t, reportRules), &out).Add(late); err != nil || !strings.Contains(out.String(), "was deny by ana@example.com, would approve") {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestReplayWithoutTheRelaysSettingsLeavesGrantsAlone(t *testing.T) {
	p, err := policy.Parse("policy.yaml", []byte("rules: []"), policy.Environment{Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	granted := answered(gate("read", "x", "f"), approval.Approve)
	granted.Decision.Standing = approval.Grant
	replay := trial.NewReplay(p, io.Discard)
	if err := replay.Add(granted); err != nil || replay.Differ != 0 {
		t.Errorf("%v: %+v", err, replay.Totals)
	}
}

func TestExplanationSaysWhoCanApprove(t *testing.T) {
	p := mustParse(t, `channels: {cfo: {slack: C0CFO}}
routes:
- {match: {tool: pay}, approvers: owner, escalate: {after: 5m, to: cfo, approvers: cho@example.com}}
- {approvers: owner}`)
	for tool, want := range map[string]string{
		"pay":  "after 5m00s, to slack C0CFO; then cho@example.com may decide too\nverdict:     ask\n",
		"edit": "ask, but too few people may approve",
	} {
		var out strings.Builder
		q := ask(tool, "{}")
		if err := trial.Explain(&out, q, p.Explain(q, time.Now())); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%v:\n%s", err, &out)
		}
	}
}
