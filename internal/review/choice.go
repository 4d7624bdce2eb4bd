package review

import "gaterelay/relay"

// choice is a button and what pressing it does.
type choice struct {
	Outcome relay.Outcome
	Label   string
	Effect  string
	Tag     string // whether a grant outlives the run
	Done    string // the title of the page that follows
}

// choices are in the order shown: grants narrowest first, then refusals.
var choices = []choice{
	{relay.Approve, "Approve", "The agent makes this one call.", "", "Approved"},
	{relay.Once, "Allow once", "Only this one goes through. The next is asked about again.", "Not saved", "Allowed once"},
	{
		relay.AlwaysRequest, "Always allow this request",
		"This method and path on this host, with any query or body, in this run and later ones.",
		"Saved", "This request is always allowed",
	},
	{
		relay.AlwaysHost, "Always allow this host",
		"Every request to this host, in this run and later ones.",
		"Saved", "This host is always allowed",
	},
	{relay.Deny, "Deny", "This is refused. The run goes on.", "", "Denied"},
	{relay.StopRun, "Stop the run", "This is refused, and the run ends.", "", "Run stopped"},
}

func offered(q *relay.Question) (grants, refusals []choice) {
	for _, c := range choices {
		switch {
		case !q.Offers(c.Outcome):
		case c.Outcome.Grants():
			grants = append(grants, c)
		default:
			refusals = append(refusals, c)
		}
	}
	return grants, refusals
}

func choiceOf(o relay.Outcome) choice {
	for _, c := range choices {
		if c.Outcome == o {
			return c
		}
	}
	return choice{Outcome: o, Label: string(o), Done: string(o)}
}

// Label is the text on an outcome's button.
func Label(o relay.Outcome) string { return choiceOf(o).Label }

// Decided announces an outcome that is known to count.
func Decided(o relay.Outcome, text string) Notice {
	tone := Refused
	if o.Grants() {
		tone = Allowed
	}
	return Notice{Tone: tone, Title: choiceOf(o).Done, Text: text}
}
