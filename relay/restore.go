package relay

import "time"

// restore rebuilds memory from the store, and catches up on all that fell due while no
// engine ran.
func (r *Relay) restore(stored Snapshot, now time.Time) {
	for _, guard := range r.cfg.Guards {
		guard.Start(r.rt, guardRequests{r})
	}
	r.standing.restore(stored.StandingAnswers, now)
	var open []*Held
	bySeq := make(map[int64]*Held, len(stored.Requests))
	for i := range stored.Requests {
		request := &stored.Requests[i]
		if request.Call == (CallKey{}) { // stored under format 1
			request.Fingerprint = keyedFingerprint(r.cfg.HashKey, request.Fingerprint)
		}
		if request.Charged != "" {
			r.caps.charge(request.Charged, request.ReceivedAt)
		}
		h := hold(request, r.guards[request.Source])
		if bySeq[h.Seq] = h; h.Open() {
			open = append(open, h)
		} else {
			r.requests.rememberClosed(h)
		}
	}
	r.cfg.Outbox.Start(r.rt, outboxEvents{r}, stored.Postings, bySeq, now)

	for _, h := range open {
		if r.cfg.Outbox.HasShown(h) {
			h.Amend(func(s *Status) { s.Admission = Acknowledged })
		}
		if r.open(h, now); h.Status().Admission == Acknowledged {
			h.guard.Acknowledged(h, now)
		}
	}
	for _, h := range open {
		if h.Open() && h.Decision() != nil {
			r.resumeDecision(h, now)
		}
		r.proceed(h, now)
	}
}

// questions yields every question in the snapshot.
func (s *Snapshot) questions(yield func(*Question) bool) {
	for i := range s.Requests {
		if !yield(&s.Requests[i].Question) {
			return
		}
	}
	for i := range s.StandingAnswers {
		if !yield(&s.StandingAnswers[i].Question) {
			return
		}
	}
}
