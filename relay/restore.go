package relay

import (
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/journal"
)

// restore rebuilds memory from the store, and catches up on all that fell due while no
// engine ran.
func (r *Relay) restore(stored journal.Snapshot, now time.Time) {
	for _, guard := range r.cfg.Guards {
		guard.Start(r.rt, guardRequests{r})
	}
	r.standing.restore(stored.StandingAnswers, now)
	var open []*entry
	bySeq := make(map[int64]*approval.Request, len(stored.Requests))
	for i := range stored.Requests {
		request := &stored.Requests[i]
		if request.Call == (approval.CallKey{}) { // stored under format 1
			request.Fingerprint = r.cfg.HashKey.Keyed(request.Fingerprint)
		}
		if request.Charged != "" {
			r.caps.Charge(request.Charged, request.ReceivedAt)
		}
		request.Examine()
		e := &entry{Request: *request}
		bySeq[e.Seq] = &e.Request
		if e.Open() {
			open = append(open, e)
		} else {
			r.requests.rememberClosed(&e.Request)
		}
	}
	r.cfg.Outbox.Start(r.rt, outboxEvents{r}, stored.Postings, bySeq, now)

	for _, e := range open {
		if r.cfg.Outbox.HasShown(&e.Request) {
			e.Admission = approval.Acknowledged
		}
		r.open(e, now)
		if e.Admission == approval.Acknowledged {
			e.guard.Acknowledged(&e.Request, now)
		}
	}
	for _, e := range open {
		if e.Open() && e.Decision != nil {
			r.resumeDecision(e, now)
		}
		r.proceed(e, now)
	}
}

// questionsIn lists every question in a snapshot.
func questionsIn(s *journal.Snapshot) (questions []*approval.Question) {
	for i := range s.Requests {
		questions = append(questions, &s.Requests[i].Question)
	}
	for i := range s.StandingAnswers {
		questions = append(questions, &s.StandingAnswers[i].Question)
	}
	return questions
}
