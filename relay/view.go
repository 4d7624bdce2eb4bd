package relay

import (
	"context"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

// View is a request as one person may see it, with what they can do next.
type View struct {
	approval.Request
	Yours Yours
	May   Offers
	// Standing is the grant or block that was made on the request, while the relay remembers it. A
	// named approver also gets the one that answered it, and the blocks on its agent. Oldest first.
	Standing []StandingView

	// Approver is set for one of the route's named approvers. The fields below are
	// empty for anyone else, since a link by itself reaches just one request.
	Approver bool

	// Same lists the other open requests that this one SpeaksFor, and that wait for this person.
	// SameRun lists those that they would stop with the run.
	Same, SameRun []string
	// Next is the most urgent other request that waits for this person, and Waiting
	// their number.
	Next    string
	Waiting int
	// Earlier is the last few other requests of its run to close.
	Earlier []Past
	// RunEnded is set if the guard took a stop for one of those.
	RunEnded bool
}

// SpeaksFor reports whether someone who has read this request has read another too: it is the same
// call, and its own page would give no further warning.
func (v *View) SpeaksFor(other *approval.Request) bool {
	return other.SameCall(&v.Request) && (!other.RunStopped || v.RunStopped) && (!other.Restored || v.Restored)
}

// view adds to an effect what the person may see beside the request. It takes the lock.
func (r *Relay) view(ctx context.Context, effect Effect, b Ballot) View {
	request, p := &effect.Request, b.Person
	v := View{Request: *request, Yours: effect.Yours, Approver: request.Route != nil && request.Authority().Names(p)}
	if request.State == "" { // they may not see it
		return v
	}
	r.rt.Journal.Read(func(now time.Time) {
		e := r.entryOf(request)
		if e != nil {
			v.May = r.offers(e, p)
		}
		if v.Approver {
			r.addNeighbours(&v, e, p, now)
			v.Standing = r.standing.viewsFor(p, func(a *approval.StandingAnswer) bool { return bearsOn(a, request, b) }, now)
		} else {
			v.Standing = r.standing.madeOn(request)
		}
	})
	if v.Approver && request.Run != "" {
		isOther := func(q *approval.Question) bool { return q.ID != request.ID && agentOf(q) == agentOf(&request.Question) }
		// The request can be decided without it, and a failure is in the log.
		run, _ := r.history(ctx, p, journal.RecentFilter{Source: request.Source, Agent: request.Agent, Run: request.Run}, isOther, ofARun)
		v.Earlier, v.RunEnded = run.Rows, slices.ContainsFunc(run.Rows, func(other Past) bool {
			return other.Ending() == approval.EndTaken && other.Decision.Outcome == approval.StopRun
		})
	}
	return v
}

// addNeighbours adds the person's other open requests. Own is the viewed one, if it is open.
func (r *Relay) addNeighbours(v *View, own *entry, p approval.Person, now time.Time) {
	others := slices.DeleteFunc(r.namedBy(p, now), func(e *entry) bool { return e.Seq == v.Seq })
	var next *entry
	for _, e := range others {
		if e.needs(p) {
			v.Waiting++
			if next == nil || moreUrgent(e, next) < 0 {
				next, v.Next = e, e.ID
			}
		}
		if e.WaitsFor(p) && v.SpeaksFor(&e.Request) {
			v.Same = append(v.Same, e.ID)
		}
		if own != nil && inOneRun(own, e) && e.canBeStopped() {
			v.SameRun = append(v.SameRun, e.ID)
		}
	}
}

// bearsOn reports whether someone who looks at a request, after a ballot or none, should hear of an answer.
func bearsOn(a *approval.StandingAnswer, request *approval.Request, b Ballot) bool {
	if a.Origin == request.Seq || request.Decision != nil && request.Decision.StandingID == a.ID {
		return true
	}
	return a.Kind == approval.Block && agentOf(&a.Question) == agentOf(&request.Question) && (a.End == nil || b.Block != "" && a.Votes[0].CastBy(b.Person))
}

// madeOn returns what the holder of a request's link may know of the answer that was made on it.
func (s *standingAnswers) madeOn(request *approval.Request) (views []StandingView) {
	for _, a := range s.list {
		if a.Origin == request.Seq {
			bare := approval.StandingAnswer{StandingTerms: a.StandingTerms, Origin: a.Origin, Uses: a.Uses, End: a.End}
			bare.Votes = withoutNotes(bare.Votes)
			views = append(views, StandingView{StandingAnswer: bare})
		}
	}
	return views
}
