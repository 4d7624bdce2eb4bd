package pollguard

import (
	"time"

	"gaterelay/internal/approval"
)

// Door is the asker behind /ask: any agent that has a key.
type Door struct {
	// AgentOf names the agent that has a key under the policy in force, or returns "". It is
	// called under the journal's lock. Wording does not need it.
	AgentOf func(keyHash approval.TokenDigest) string
}

var doorProfile = approval.Profile{
	Source:        approval.SourceAsk,
	Name:          "the agent",
	Title:         "Approval needed",
	Asker:         "Agent",
	Verb:          "call",
	Intro:         "An agent wants to call",
	Taken:         "The agent has the answer.",
	SeesWhole:     true,
	HearsReason:   true,
	WaitsForRelay: true,
	KeepsDecision: 24 * time.Hour,
	HasTerminal:   true,
	RemindEvery:   time.Hour,
	Choices: []approval.Choice{
		{Outcome: approval.Approve, Label: "Approve", Effect: "The agent makes this one call.", Done: "Approved"},
		{Outcome: approval.Deny, Label: "Deny", Effect: "This is refused. The run goes on.", Done: "Denied"},
		{Outcome: approval.StopRun, Label: "Stop the run", Effect: "This is refused, and the agent is told to stop.", Done: "Run stopped"},
	},
}

// Profile implements approval.Presenter.
func (Door) Profile() *approval.Profile { return &doorProfile }

// Describe implements approval.Presenter.
func (Door) Describe(q *approval.Question) approval.Description {
	return approval.Description{Subject: q.Tool, Detail: q.Preview}
}

func (Door) terms(r *approval.Request) terms {
	return terms{holder: r.Unmasked().Agent, holderKind: "agent", lease: r.Lease, gone: "the agent stopped waiting"}
}

func (d Door) revoked(r *approval.Request) bool {
	return r.Secrets.KeyHash == nil || d.AgentOf(*r.Secrets.KeyHash) != r.Unmasked().Agent
}
