package faults_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/relay"
)

// The properties.
const (
	kept     = "nothing acknowledged is lost"
	ended    = "every request ends"
	once     = "nothing is decided twice"
	author   = "nothing is decided without a person or a rule"
	honest   = "every recorded card ends true"
	standing = "a grant or block answers all that it covers, and nothing else"
	private  = "no secret is written down"
)

// checks are pure: each lists the violations of one property in the evidence.
var checks = map[string]func(evidence) []string{
	kept:     eachStory(lost),
	ended:    everyRequestEnds,
	once:     eachStory(decidedTwice),
	author:   eachStory(invented),
	honest:   cardsEndTrue,
	standing: standingAnswersHold,
	private:  noSecretLeaks,
}

var everyRequestEnds = eachStory(func(s *story) string {
	switch {
	case s.state() == approval.Open:
		return "still open"
	case s.polls() && len(s.Answers) == 0:
		return "the asker got no answer"
	}
	return ""
})

func eachStory(fault func(*story) string) func(evidence) []string {
	return func(e evidence) (found []string) {
		for _, s := range e.Stories {
			if what := fault(s); what != "" {
				found = append(found, fmt.Sprintf("%s: %+v", what, *s))
			}
		}
		return found
	}
}

// askTimedOut matches the plugin's refusal when its time for asking ran out. It quotes the
// last failure, which a wait for the answer would have ridden out.
var askTimedOut = regexp.MustCompile(`^the relay (is unreachable|answered 50[23])`)

// acknowledged leaves out a receipt that came after the plugin had stopped asking.
func (s *story) acknowledged() bool {
	return s.Receipt != "" && (len(s.Answers) == 0 || !askTimedOut.MatchString(s.Answers[0].Reason))
}

func lost(s *story) string {
	for _, d := range confirmed(s.Ballots) {
		if stands := s.recorded(); stands.Outcome == d.Outcome && strings.HasPrefix(stands.By, "rule:") {
			d = stands // whoever repeats the choice that stands is shown its result
		}
		if s.recorded() != d || (!s.polls() || s.acknowledged()) && !slices.Contains(s.heard(), d) {
			return "a person was told that a decision counted, and it did not"
		}
	}
	for _, d := range s.heard() {
		tried := func(e event) bool { return decision{e.Actor, e.Outcome} == d }
		if s.recorded() != d && !slices.ContainsFunc(s.events(approval.EventDeciding), tried) {
			return "the guard heard a decision that is not in the audit log"
		}
	}
	if !s.acknowledged() {
		return ""
	}
	byRule := len(s.Sent) > 0 || strings.HasPrefix(s.recorded().By, "rule:")
	fromInbox := len(s.Ballots) > 0 && s.state() == approval.Decided // which may come before its card
	reported := slices.ContainsFunc(s.events(approval.EventFailed), func(e event) bool { return strings.HasPrefix(e.Detail, "reached nobody") })
	switch {
	case s.state() == "":
		return "acknowledged, and not in the audit log"
	case s.Receipt == relay.ReceiptPosted && !s.Linked:
		return "acknowledged as posted, and never in chat"
	case !s.Linked && !byRule && !fromInbox && !reported && s.state() != approval.ClosedAtGate:
		return "acknowledged, and dropped in silence"
	case s.polls() && s.state() == approval.Withdrawn:
		return "withdrawn while the asker waited"
	case s.polls() && s.state() == approval.Decided && !slices.Contains(s.heard(), s.recorded()):
		return "decided, and the asker heard something else"
	case s.Source == approval.SourceAsk && s.uncollected():
		return "decided in time, and not kept for the agent"
	case !s.polls() && s.Fate == barredByRule && len(s.heard()) == 0:
		return "acknowledged as decided, and Gate never took the denial"
	}
	return ""
}

// uncollected reports whether a decision was recorded for an asker that polls, and never reached it.
func (s *story) uncollected() bool {
	return s.polls() && len(s.events(approval.EventDeciding)) > 0 && s.state() != approval.Decided && len(s.heard()) == 0
}

func decidedTwice(s *story) string {
	switch {
	case len(s.events(approval.EventReceived)) > 1:
		return "opened twice"
	case len(s.events(approval.EventDecided)) > 1:
		return "two decisions in the audit log"
	case len(s.Answers) > 1 || len(s.heard()) > 1:
		return "the guard was answered twice"
	case len(slices.Compact(confirmed(s.Ballots))) > 1:
		return "two people were told that they decided"
	}
	// Only an approval that Gate did not take may give way to another decision.
	for i := 1; i < len(s.Sent); i++ {
		if before := s.Sent[i-1]; !before.Outcome.Allows() && before.decision != s.Sent[i].decision {
			return "another decision was sent after a denial"
		}
	}
	return ""
}

func invented(s *story) string {
	var legitimate []decision
	switch rule := "rule:" + string(s.Fate) + "-" + string(s.Source); s.Fate {
	case allowedByRule:
		legitimate = append(legitimate, decision{rule, s.approval()})
	case barredByRule:
		legitimate = append(legitimate, decision{rule, approval.Deny})
	}
	for _, b := range s.Ballots {
		if b.By != outsider {
			legitimate = append(legitimate, b.decision)
		}
	}
	made := s.heard()
	for _, c := range s.Sent {
		made = append(made, c.decision)
	}
	if s.state() == approval.Decided {
		made = append(made, s.recorded())
	}
	for _, d := range made {
		if !slices.Contains(legitimate, d) {
			return fmt.Sprintf("nobody entitled chose %+v", d)
		}
	}
	return ""
}

func cardsEndTrue(e evidence) (found []string) {
	for _, c := range e.Cards {
		lines := strings.Split(c.Text, "\n")
		if c.Notice || strings.Contains(lines[0], " requests") {
			// A list has a heading, perhaps what its members share, and then a line for each.
			lines = slices.DeleteFunc(lines[1:], func(line string) bool { return strings.HasPrefix(line, "All ") })
		}
		if len(c.Links) > 0 {
			found = append(found, fmt.Sprintf("%s still has a link: %q", c.Where, c.Text))
			continue
		}
		for i, name := range c.Members {
			if s := e.Stories[name]; i >= len(lines) || !trueOf(s, lines[i], c.Notice) {
				found = append(found, fmt.Sprintf("%s says %q, which is not true of %+v", c.Where, c.Text, *s))
			}
		}
	}
	return found
}

var (
	stateWords = map[approval.State][]string{
		approval.ClosedAtGate: {"No longer waiting at Gate"},
		approval.Expired:      {"The link expired", "Refused for lack of a decision", "Not decided in time"},
		approval.Withdrawn:    {"Withdrawn"},
		approval.Undelivered:  {"Too late to review"},
	}
	takenWords = map[approval.Outcome]string{approval.Approve: "Approved", approval.Once: "Allowed once", approval.Deny: "Denied"}
	sentWords  = map[approval.Outcome]string{approval.Approve: "Approval", approval.Deny: "Denial"}
)

// trueOf judges a line of a card by the audit log, and a claim about Gate by what Gate saw.
func trueOf(s *story, line string, notice bool) bool {
	says := func(words string) bool { return strings.Contains(line, words) }
	d := s.recorded()
	if name := namePattern.FindString(line); name != "" && name != s.Name {
		return false
	}
	switch {
	case notice && says("so a person was asked"):
		return s.Fate == allowedByRule && !strings.HasPrefix(d.By, "rule:")
	// A digest that is short of room gives each state in one word.
	case strings.HasSuffix(line, "⚪ Closed"):
		return s.state() != approval.Open && s.state() != approval.Decided
	case strings.HasSuffix(line, "❗ Unconfirmed"):
		return s.Source == approval.SourceGate && len(s.events(approval.EventFailed)) > 0 && len(s.events(approval.EventDeciding)) > 0
	case strings.HasSuffix(line, "✅ Approved") && s.Source == approval.SourceWardcell:
		return d.Outcome == approval.Once
	case says("Closed without a confirmed decision"):
		tried := len(s.events(approval.EventDeciding)) > 0
		// A denial may truly be "not taken" because an approval got there first.
		disproves := func(heard decision) bool {
			return says("not taken") && (!says("denial, not taken") || !heard.Outcome.Allows())
		}
		return tried && s.state() != approval.Open && s.state() != approval.Decided && !slices.ContainsFunc(s.heard(), disproves)
	case says("Nobody answered here"):
		return s.Source == approval.SourceGate && (s.state() == approval.Expired || s.state() == approval.ClosedAtGate) && len(s.heard()) == 0
	case s.uncollected():
		return says("Closed without a confirmed decision")
	case s.state() != approval.Decided:
		return slices.ContainsFunc(stateWords[s.state()], says)
	case says(" by ") && !says(strings.TrimPrefix(d.By, "rule:")) && !says(" by rule"), says(" by rule") != strings.HasPrefix(d.By, "rule:"):
		return false
	case says("result unknown"):
		return s.Source == approval.SourceGate && says(sentWords[d.Outcome])
	}
	return says(takenWords[d.Outcome]) && (s.Source == approval.SourceWardcell && !s.acknowledged() || slices.Contains(s.heard(), d))
}

// noSecretLeaks looks for the end of each secret, in one pass however many there are.
func noSecretLeaks(e evidence) (found []string) {
	const length = 16
	ends := map[string]string{}
	for _, secret := range e.Secrets {
		ends[secret[len(secret)-length:]] = secret
	}
	for _, a := range e.Artefacts {
		printable := 0
		for i := range len(a.Content) {
			if printable++; a.Content[i] < ' ' {
				printable = 0
			}
			if printable < length {
				continue
			}
			if secret, ok := ends[a.Content[i+1-length:i+1]]; ok {
				found = append(found, fmt.Sprintf("%s holds %q", a.Name, secret))
			}
		}
	}
	return found
}
