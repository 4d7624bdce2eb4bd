package gateguard

import "gaterelay/internal/approval"

// Presenter words Gate's questions.
type Presenter struct{}

var profile = approval.Profile{
	Source:   approval.SourceGate,
	Name:     "Gate",
	Title:    "Approval needed",
	Asker:    "Agent",
	Verb:     "call",
	Intro:    "An agent wants to call",
	Taken:    "Gate took the decision.",
	Inspects: true,
	Choices: []approval.Choice{
		{Outcome: approval.Approve, Label: "Approve", Effect: "The agent makes this one call.", Done: "Approved"},
		{Outcome: approval.Deny, Label: "Deny", Effect: "This is refused. The run goes on.", Done: "Denied"},
		{Outcome: approval.StopRun, Label: "Stop the run", Effect: "This is refused, and the run ends.", Done: "Run stopped"},
	},
}

// Profile implements approval.Presenter.
func (Presenter) Profile() *approval.Profile { return &profile }

// Describe implements approval.Presenter.
func (Presenter) Describe(q *approval.Question) approval.Description {
	return approval.Description{
		Subject: q.Tool,
		Detail:  q.Preview,
		Facts:   []approval.Fact{{Name: "Run", Value: q.Run, Shown: approval.OnFullCards}},
	}
}
