package faults_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/wardcell"
	"gaterelay/relay"
)

// fate is who is meant to answer an escalation.
type fate string

const (
	allowedByRule  fate = "allowed"
	barredByRule   fate = "barred"
	approved       fate = "approved"
	denied         fate = "denied"    // after somebody who is not an approver has tried to approve
	contested      fate = "contested" // two people give opposite answers at once
	answeredAtGate fate = "elsewhere" // on Gate's own page; any other question just waits
	ignored        fate = "ignored"
)

type plan struct {
	Source   approval.Source
	Fate     fate
	Channel  string // "slack", "discord", or empty for both
	HMAC     bool
	Padding  int // bytes added to Gate's preview
	Thinking time.Duration
	Away     time.Duration // how long an agent at the door does not poll
}

// polls reports whether the asker comes for its answer, which until then is only recorded.
func (p plan) polls() bool { return p.Source != approval.SourceGate }

func (p plan) approval() approval.Outcome {
	if p.Source == approval.SourceWardcell {
		return approval.Once
	}
	return approval.Approve
}

// namePattern finds a story's name, which is a tool or the start of wardcell's host.
var namePattern = regexp.MustCompile(`\be\d{6}\b`)

// story is all that was seen of one escalation.
type story struct {
	plan
	Name     string
	GateID   string
	Delivery gatesim.Delivery
	Receipt  relay.Receipt     // what the guard was told; empty if it was not acknowledged
	Linked   bool              // its link appeared in chat, or it was counted beside one to the inbox
	Ballots  []call            // on the review page
	Sent     []call            // from the relay to Gate
	Answers  []wardcell.Answer // from the plugin to the sandbox, or from the door to the agent
	Events   []event
}

type decision struct {
	By      string
	Outcome approval.Outcome
}

// call is a decision sent over HTTP. Status is 0 if there was no answer.
type call struct {
	decision
	Status int
	Caller string
}

// event is a line of `relay log`.
type event struct {
	ID, Tool, Agent, Actor, Detail string
	State                          approval.State
	Event                          approval.EventKind
	Outcome                        approval.Outcome
}

// card is a message whose id the relay recorded, as it stands at the end.
type card struct {
	Where   string
	Notice  bool
	Members []string // names, in the order shown
	chatfake.Content
}

// artefact is something that must hold no secret.
type artefact struct{ Name, Content string }

// evidence is what the checks judge. It shares nothing with the running world.
type evidence struct {
	Stories   map[string]*story
	Series    map[string]*series
	Cards     []card
	Messages  int // in chat, recorded or not
	Secrets   []string
	Artefacts []artefact
}

// observe copies what the guards and the people have seen so far.
func (w *world) observe() evidence {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := evidence{Stories: map[string]*story{}, Series: w.gatherSeries()}
	for name, live := range w.stories {
		s := *live
		s.Ballots, s.Answers, s.Sent = slices.Clone(s.Ballots), slices.Clone(s.Answers), slices.Clone(w.atGate[s.GateID])
		e.Stories[name] = &s
	}
	return e
}

// gather adds the audit log, chat, and all that must hold no secret.
func (w *world) gather() evidence {
	audit := w.command("log", "--format", "jsonl")
	messages := map[string]chatfake.Content{}
	for platform, chat := range w.chats {
		for _, m := range chat.Messages() {
			if !strings.Contains(m.Text, "Reminder") { // never edited, so its id is not kept
				messages[platform+" "+m.ID] = m.Content
			}
		}
	}
	e := w.observe()
	e.Messages = len(messages)

	w.mu.Lock()
	defer w.mu.Unlock()
	places := map[string]int{}
	for line := range strings.Lines(audit) {
		var ev event
		if err := json.Unmarshal([]byte(line), &ev); err != nil {
			w.t.Fatalf("relay log printed %q: %v", line, err)
		}
		// A block that was made after its request closed is logged under the agent alone.
		s, series := e.Stories[namePattern.FindString(ev.Tool)], e.Series[seriesPattern.FindString(ev.Tool+" "+ev.Agent)]
		switch {
		case series != nil:
			series.Events = append(series.Events, ev)
		case s != nil:
			s.Events, s.Linked = append(s.Events, ev), s.Linked || w.links[ev.ID] != ""
		case ev.ID != "": // without an id it is the relay's own, such as the loading of a policy
			w.t.Fatalf("the audit log has a request that nobody raised: %s", line)
		}
		if ev.Event != approval.EventPosted {
			continue
		}
		where, counted := strings.CutSuffix(ev.Detail, " (counted, with a link to the inbox)")
		message := postedPattern.FindStringSubmatch(where)
		if _, known := places[where]; !known {
			places[where] = len(e.Cards)
			e.Cards = append(e.Cards, card{Where: where, Notice: message[3] != "", Content: messages[message[1]+" "+message[2]]})
		}
		switch c := &e.Cards[places[where]]; {
		case s == nil: // a series' cards are checked only for links
		case counted:
			s.Linked = s.Linked || w.inboxLinks[message[2]]
		default:
			c.Members = append(c.Members, s.Name)
		}
	}

	e.Secrets = slices.Clone(w.secrets)
	e.Artefacts = append(slices.Clone(w.artefacts), artefact{"the audit log", audit}, artefact{"the plugin's log", w.sandbox.Output()})
	for _, r := range w.relays {
		e.Artefacts = append(e.Artefacts, artefact{"a relay's log", r.Output()})
	}
	return e
}

// postedPattern takes the platform and the message's id from a "posted" event.
var postedPattern = regexp.MustCompile(`^(slack|discord).* ([\d.]+)( \(notice.*\))?(?: \(escalation\))?$`)

// settle waits until nothing is left to happen, and reports what the checks find.
func (w *world) settle() evidence {
	w.t.Helper()
	await.Poll(func() bool { return w.command("log", "--state", "open", "--format", "jsonl") == "" })
	for _, r := range w.balancer.running() {
		w.scrape(r)
	}
	var e evidence
	settled := func() bool {
		e = w.gather()
		return len(cardsEndTrue(e))+len(everyRequestEnds(e)) == 0
	}
	if !await.Poll(settled) && *long { // which leaves a backlog of edits
		await.Poll(settled)
	}
	for property, check := range checks {
		if found := check(e); len(found) > 0 {
			w.t.Errorf("%s: %d violations, among them:\n%s", property, len(found), strings.Join(found[:min(len(found), 3)], "\n"))
		}
	}
	for platform, chat := range w.chats {
		if found := chat.Violations(); len(found) > 0 {
			w.t.Errorf("%s was misused %d times, first: %s", platform, len(found), found[0])
		}
	}
	return e
}

func (s *story) events(kind approval.EventKind) []event {
	return slices.DeleteFunc(slices.Clone(s.Events), func(e event) bool { return e.Event != kind })
}

// state is empty for a request that the relay has no record of.
func (s *story) state() approval.State {
	if len(s.Events) == 0 {
		return ""
	}
	return s.Events[0].State
}

// recorded is the decision in the audit log, if any.
func (s *story) recorded() decision {
	for _, e := range s.events(approval.EventDecided) {
		return decision{e.Actor, e.Outcome}
	}
	return decision{}
}

// heard lists the decisions that took effect at the guard.
func (s *story) heard() []decision {
	heard := confirmed(s.Sent)
	for _, a := range s.Answers {
		if a.Approved {
			heard = append(heard, decision{a.By, cmp.Or(approval.Outcome(a.Scope), approval.Approve)})
		} else if a.By != "" {
			heard = append(heard, decision{a.By, approval.Deny})
		}
	}
	return heard
}

func confirmed(calls []call) (decisions []decision) {
	for _, c := range calls {
		if c.Status == 200 {
			decisions = append(decisions, c.decision)
		}
	}
	return decisions
}
