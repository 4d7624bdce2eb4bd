package faults_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/wardcell"
)

// series is the life of one grant or block: an agent of its own asks, a person makes the
// answer stand, the agent asks again and again, and the person ends it.
type series struct {
	Name   string // the agent's
	Source approval.Source
	Kind   approval.StandingKind

	Pressed, Made bool // the person pressed; and was told that it counted
	Ended         bool // the person was told that it has ended
	Calls         []*seriesCall
	Events        []event
}

// seriesCall is one question of a series.
type seriesCall struct {
	Name   string
	Phase  phase
	GateID string
	Taken  bool       // the relay acknowledged it
	Heard  []decision // what took effect at the guard
	Asked  bool       // it waited for a person
}

// phase is when in its series a call was made.
type phase string

const (
	origin    phase = "origin"
	inForce   phase = "in force"
	otherCall phase = "in force, another call"
	afterEnd  phase = "after the end"
)

var (
	seriesPattern = regexp.MustCompile(`series\d{4}`)
	inboxRow      = regexp.MustCompile(`name="id" value="([^" ]+)`)
	endButton     = regexp.MustCompile(`name="end" value="(\d+)"`)
)

func seriesName(n int) string { return fmt.Sprintf("series%04d", n) }

// runSeries plays one series to its end.
func (w *world) runSeries(source approval.Source, kind approval.StandingKind) {
	s := &series{Source: source, Kind: kind}
	w.note(func() { s.Name, w.series = seriesName(len(w.series)), append(w.series, s) })
	var box *sandbox
	if source == approval.SourceWardcell {
		box = w.startSandbox(binaries, s.Name)
	}
	ask := func(p phase) {
		w.askInSeries(s, p, box)
		w.sleep(500 * time.Millisecond)
	}

	ask(origin)
	var id string
	w.persist(func() int {
		status, page := open(client, w.balancer.url+"/review/?agent="+s.Name, ana)
		if row := inboxRow.FindStringSubmatch(page); row != nil {
			id = row[1]
			return status
		}
		return 0
	})
	if id == "" { // the relay was down, and the guard was told so
		return
	}
	form := url.Values{"outcome": {string(approval.Deny)}, string(kind): {"15m"}}
	if kind == approval.Grant {
		form.Set("outcome", string(plan{Source: source}.approval()))
	}
	w.note(func() { s.Pressed = true })
	made := w.press("/review/"+id, form)
	w.note(func() { s.Made = made })

	for _, p := range []phase{inForce, inForce, otherCall, inForce, inForce, inForce, inForce} {
		ask(p)
	}
	// A call that is still on its way may arrive on either side of the end.
	w.await("the calls of a series are taken or refused", func() bool {
		return source == approval.SourceGate || !slices.ContainsFunc(s.Calls, func(c *seriesCall) bool { return !c.Taken && c.Phase == inForce && s.Made })
	})
	if w.endStanding(s) {
		w.note(func() { s.Ended = true })
		ask(afterEnd)
	}
}

func (w *world) askInSeries(s *series, p phase, box *sandbox) {
	c := &seriesCall{Phase: p}
	w.note(func() {
		c.Name, s.Calls = fmt.Sprintf("%s-%d", s.Name, len(s.Calls)), append(s.Calls, c)
		w.seriesCalls[c.Name] = c
	})
	what := "usual"
	if p == otherCall {
		what = "other"
	}
	if s.Source == approval.SourceAsk {
		q := ask.Question{ID: c.Name, Tool: s.Name, Arguments: fmt.Appendf(nil, `{"what": %q}`, what), Run: c.Name, Purpose: c.Name}
		w.converse(s.Name, q, func() {}, c.answered)
		return
	}
	if box != nil {
		box.send(rpcLine{ID: c.Name, Method: wardcell.MethodNetwork, Params: &wardcell.Destination{
			Host: s.Name + ".example.com", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: http.MethodGet, Path: "/" + what,
		}})
		return
	}
	raised, payload, err := w.gates[false].Raise(w.t.Context(), gatesim.Ticket{Tool: s.Name, Agent: s.Name, Run: c.Name, Preview: what})
	w.note(func() { c.GateID, c.Taken, w.secrets = raised.ID, err == nil, append(w.secrets, payload.Token) })
}

// answered notes what the plugin told the sandbox, or the door the agent.
func (c *seriesCall) answered(a wardcell.Answer) {
	c.Taken, c.Heard = true, (&story{Answers: []wardcell.Answer{a}}).heard()
	c.Asked = strings.Contains(a.Reason, "no decision before")
}

// press posts a form as a named approver, and reports whether it was seen to count.
func (w *world) press(path string, form url.Values) (counted bool) {
	w.persist(func() int {
		status := promiseOf(post(w.balancer.url+path, ana, form))
		counted = status == http.StatusOK
		return status
	})
	return counted
}

// endStanding finds the series' grant or block in the inbox, and ends it.
func (w *world) endStanding(s *series) (ended bool) {
	var id string
	w.persist(func() int {
		status, page := open(client, w.balancer.url+"/review/?view=in-force&agent="+s.Name, ana)
		if button := endButton.FindStringSubmatch(page); button != nil {
			id = button[1]
		}
		return status
	})
	return id != "" && w.press("/review/", url.Values{"end": {id}})
}

// gatherSeries copies the series, with what Gate saw of them. The world's lock is held.
func (w *world) gatherSeries() map[string]*series {
	all := map[string]*series{}
	for _, live := range w.series {
		s := *live
		s.Calls = nil
		for _, c := range live.Calls {
			c := *c
			if c.GateID != "" {
				c.Heard = confirmed(w.atGate[c.GateID])
			}
			s.Calls = append(s.Calls, &c)
		}
		all[s.Name] = &s
	}
	return all
}

func (s *series) count(kinds ...approval.EventKind) (n int) {
	for _, e := range s.Events {
		if slices.Contains(kinds, e.Event) {
			n++
		}
	}
	return n
}

func standingAnswersHold(e evidence) (found []string) {
	for _, s := range e.Series {
		if what := s.fault(); what != "" {
			var calls []seriesCall
			for _, c := range s.Calls {
				calls = append(calls, *c)
			}
			found = append(found, fmt.Sprintf("%s: %+v, calls %+v", what, *s, calls))
		}
	}
	return found
}

func (s *series) fault() string {
	standing := decision{string(s.Kind) + ":" + ana, approval.Deny}
	if s.Kind == approval.Grant {
		standing.Outcome = plan{Source: s.Source}.approval()
	}
	made, uses := s.count(approval.EventGranted, approval.EventBlocked), s.count(approval.EventGrantUsed, approval.EventBlockUsed)
	heard := 0
	for _, c := range s.Calls {
		covered := c.Phase == inForce || c.Phase == otherCall && s.Kind == approval.Block
		used := slices.ContainsFunc(s.Events, func(e event) bool { return e.ID == c.GateID && e.Actor == standing.By })
		for _, d := range c.Heard {
			switch {
			case d == standing && covered:
				heard++
			case c.Phase != origin || d != decision{ana, standing.Outcome} || !s.Pressed:
				return fmt.Sprintf("%s was answered %+v", c.Name, d)
			}
		}
		if made > 0 && s.Made && covered && (c.Asked || c.GateID != "" && c.Taken && !used) {
			return c.Name + " went to a person while the answer stood"
		}
	}
	switch {
	case made > 1 || made == 1 && !s.Pressed:
		return "made more often than it was chosen"
	case s.Made && made == 0 && s.Kind == approval.Block:
		return "a block was confirmed, and is not in the audit log"
	case made == 1 && s.Kind == approval.Grant && s.Source != approval.SourceWardcell && len(s.Calls[0].Heard) == 0:
		return "a grant began, though the guard never took the approval"
	case heard > uses || uses > 0 && made == 0:
		return "it answered without a record"
	}
	for _, e := range s.Events {
		if (e.Event == approval.EventGrantEnded || e.Event == approval.EventBlockEnded) && !strings.Contains(e.Detail, fmt.Sprintf("after %d use", uses)) {
			return "its count of uses is wrong"
		}
	}
	if s.Ended && s.count(approval.EventGrantEnded, approval.EventBlockEnded) != 1 {
		return "its end was confirmed, and is not in the audit log once"
	}
	return ""
}
