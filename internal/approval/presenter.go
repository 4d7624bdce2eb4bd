package approval

import "time"

// Presenter supplies what people are told about a guard and its questions, so that
// cards, pages, the store and the metrics never ask which guard it is. It is safe for
// concurrent use.
type Presenter interface {
	// Profile returns the same value every time.
	Profile() *Profile
	Describe(q *Question) Description
}

// Profile is what holds for all of a guard's questions. Its texts are the relay's own.
type Profile struct {
	Source Source

	Name  string // the guard in mid-sentence: "Gate", "the sandbox"
	Title string // of a card that waits: "Approval needed"
	Asker string // what Question.Agent names: "Agent"
	Verb  string // what the agent wants to do with the subject: "call"
	Intro string // leads up to the subject on a page: "An agent wants to call"
	Taken string // tells a person that the decision has counted

	// Choices word the outcomes that the guard takes, in the order to show them.
	Choices []Choice
	// ChoicesNote goes under the choices that allow. Optional.
	ChoicesNote string

	// Inspects is set for a guard that gives findings and a preview, so that people are
	// told when it gave none.
	Inspects bool
	// SeesWhole is set if the preview is the call's arguments, with nothing cut or redacted.
	// Nothing in it is then taken for the mark of either.
	SeesWhole bool
	// HearsReason is set if the agent is told why a person refused.
	HearsReason bool
	// WaitsForRelay is set for a guard that waits for as long as it takes. ExpiresAt is
	// then the relay's own deadline, at which the agent is refused. Any other guard
	// keeps its own clock, and may stop waiting sooner.
	WaitsForRelay bool
	// KeepsDecision is how long past ExpiresAt a decision that was made in time waits to be collected.
	KeepsDecision time.Duration
	// HasTerminal is set if the agent may have a prompt of its own. A call that is not approved
	// here may then be allowed there.
	HasTerminal bool
	// RemindEvery repeats the reminder. With zero there is only one.
	RemindEvery time.Duration
}

// Choice is a button, and what pressing it does.
type Choice struct {
	Outcome Outcome
	Label   string
	Effect  string
	Tag     string // a word or two beside the label. Optional.
	Done    string // the title of the page that follows
}

// Choice returns the wording of an outcome, or its bare name if the guard has none.
func (p *Profile) Choice(o Outcome) Choice {
	for _, c := range p.Choices {
		if c.Outcome == o {
			return c
		}
	}
	return Choice{Outcome: o, Label: string(o), Done: string(o)}
}

// Description is what a question is about, apart from its agent, findings and preview.
// Subject, Address, Detail and the facts' values hold the agent's text.
type Description struct {
	// Subject is what the agent wants to use: a tool's name, or a host.
	Subject string
	// Address is set when Subject is a host, which is shown with more care than other text.
	Address *Address
	// Detail tells this call from others with its subject, where there is room for only one line.
	Detail string
	Facts  []Fact
	// Unseen says what the call may carry that nobody can see, on the page. Optional.
	Unseen string
	// Caution is a sentence for the card. Optional.
	Caution string
}

// Address is the rest of a network destination.
type Address struct {
	Method string // empty for a connection that is not HTTP
	Domain string // the part of the host that a brief card may show
	Port   int
}

// Fact is one named value of a question. One with an empty Value is not shown.
type Fact struct {
	Name, Value string
	Shown       Audience
}

// Audience is where a Fact is shown.
type Audience int

// The audiences, narrowest first.
const (
	OnPage      Audience = iota // on the review page only
	OnFullCards                 // also in chat, unless the route is brief
	OnAllCards
)
