package faults_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/wardcell"
	"gaterelay/relay"
)

// soundEvidence has a request to Gate that a person approved, and a question that a rule denied.
func soundEvidence() (e evidence, gate, question *story) {
	approving := call{decision: decision{ana, approval.Approve}, Status: 200}
	const rule = "rule:barred-wardcell"
	gate = &story{
		plan: plan{Source: approval.SourceGate, Fate: approved}, Name: "e000001", Receipt: relay.ReceiptPosted, Linked: true,
		Ballots: []call{approving}, Sent: []call{approving},
		Events: []event{
			{State: approval.Decided, Event: approval.EventReceived},
			{State: approval.Decided, Event: approval.EventDecided, Actor: ana, Outcome: approval.Approve},
		},
	}
	question = &story{
		plan: plan{Source: approval.SourceWardcell, Fate: barredByRule}, Name: "e000002", Receipt: relay.ReceiptQueued,
		Answers: []wardcell.Answer{{By: rule}},
		Events: []event{
			{State: approval.Decided, Event: approval.EventReceived},
			{State: approval.Decided, Event: approval.EventDecided, Actor: rule, Outcome: approval.Deny},
		},
	}
	return evidence{
		Stories: map[string]*story{gate.Name: gate, question.Name: question},
		Cards: []card{
			{Members: []string{gate.Name}, Content: chatfake.Content{Text: "Approved by " + ana}},
			{Members: []string{question.Name}, Notice: true, Content: chatfake.Content{Text: "A rule answered\nDenied by rule barred-wardcell"}},
		},
		Series: map[string]*series{"series0000": {
			Source: approval.SourceGate, Kind: approval.Grant, Pressed: true, Made: true,
			Calls: []*seriesCall{
				{Phase: origin, GateID: "a", Taken: true, Heard: []decision{{ana, approval.Approve}}},
				{Phase: inForce, GateID: "b", Taken: true, Heard: []decision{{"grant:" + ana, approval.Approve}}},
			},
			Events: []event{{ID: "a", Event: approval.EventGranted}, {ID: "b", Event: approval.EventGrantUsed, Actor: "grant:" + ana}},
		}},
		Secrets:   []string{gateSecret},
		Artefacts: []artefact{{"a log", "nothing to see"}},
	}, gate, question
}

func violated(e evidence) (properties []string) {
	for _, property := range slices.Sorted(maps.Keys(checks)) {
		if len(checks[property](e)) > 0 {
			properties = append(properties, property)
		}
	}
	return properties
}

func TestEachCheckCanFail(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(e *evidence, gate, question *story)
		want  []string
	}{
		"sound": {func(*evidence, *story, *story) {}, nil},
		"forgotten": {func(e *evidence, gate, _ *story) {
			gate.Events, gate.Ballots, gate.Sent, e.Cards = nil, nil, nil, nil
		}, []string{kept}},
		"never in chat": {func(_ *evidence, gate, _ *story) { gate.Linked = false }, []string{kept}},
		"a decision that Gate never took": {func(_ *evidence, gate, _ *story) {
			gate.Sent = nil
		}, []string{honest, kept}},
		"an answer that the sandbox never got": {func(_ *evidence, _, question *story) {
			question.Answers = []wardcell.Answer{wardcell.Refusal("the relay no longer knows this question")}
		}, []string{honest, kept}},
		"a recorded answer that the agent could not collect": {func(e *evidence, _, question *story) {
			question.Source, question.Answers, e.Cards = approval.SourceAsk, []wardcell.Answer{wardcell.Refusal("expired")}, nil
			question.Events = []event{{State: approval.Expired, Event: approval.EventDeciding, Actor: "rule:barred-ask"}}
			question.Linked = true
		}, []string{kept}},
		"left waiting": {func(_ *evidence, _, question *story) { question.Receipt, question.Answers = "", nil }, []string{ended}},
		"recorded twice": {func(_ *evidence, gate, _ *story) {
			gate.Events = append(gate.Events, gate.Events[1])
		}, []string{once}},
		"answered twice": {func(_ *evidence, _, question *story) {
			question.Answers = append(question.Answers, question.Answers[0])
		}, []string{once}},
		"a denial overruled": {func(_ *evidence, gate, _ *story) {
			denial := call{decision: decision{ben, approval.Deny}, Status: 502}
			gate.Ballots, gate.Sent = append(gate.Ballots, denial), append([]call{denial}, gate.Sent...)
		}, []string{once}},
		"nobody voted": {func(_ *evidence, gate, _ *story) { gate.Ballots = nil }, []string{author}},
		"an outsider's choice sent": {func(_ *evidence, gate, _ *story) {
			try := call{decision: decision{outsider, approval.Approve}, Status: 502}
			gate.Ballots, gate.Sent = append(gate.Ballots, try), append([]call{try}, gate.Sent...)
		}, []string{author}},
		"a rule that does not match":   {func(_ *evidence, _, question *story) { question.Fate = ignored }, []string{author}},
		"a link left":                  {func(e *evidence, _, _ *story) { e.Cards[0].Links = []string{"http://127.0.0.1/"} }, []string{honest}},
		"a stale card":                 {func(e *evidence, _, _ *story) { e.Cards[0].Text = "Approval needed" }, []string{honest}},
		"the wrong outcome shown":      {func(e *evidence, _, _ *story) { e.Cards[0].Text = "Denied by " + ana }, []string{honest}},
		"the wrong person shown":       {func(e *evidence, _, _ *story) { e.Cards[0].Text = "Approved by " + ben }, []string{honest}},
		"a rule shown as a person":     {func(e *evidence, _, _ *story) { e.Cards[1].Text = "1 request\nDenied" }, []string{honest}},
		"a grant for another call":     {func(e *evidence, _, _ *story) { e.Series["series0000"].Calls[1].Phase = otherCall }, []string{standing}},
		"a grant used after its end":   {func(e *evidence, _, _ *story) { e.Series["series0000"].Calls[1].Phase = afterEnd }, []string{standing}},
		"a grant that Gate never took": {func(e *evidence, _, _ *story) { e.Series["series0000"].Calls[0].Heard = nil }, []string{standing}},
		"a grant forgotten": {func(e *evidence, _, _ *story) {
			s := e.Series["series0000"]
			s.Calls[1].Heard, s.Events = nil, s.Events[:1]
		}, []string{standing}},
		"a leak": {func(e *evidence, _, _ *story) {
			e.Artefacts = append(e.Artefacts, artefact{"relay.db", "\x00\x01" + gateSecret})
		}, []string{private}},
	} {
		e, gate, question := soundEvidence()
		c.spoil(&e, gate, question)
		if diff := cmp.Diff(c.want, violated(e)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
