package relay

import (
	"context"
	"fmt"
	"time"
)

const (
	// A rule decides while Gate waits for the webhook's answer; a person can wait longer.
	ruleTimeout   = 1500 * time.Millisecond
	personTimeout = 3 * time.Second

	firstResend   = 250 * time.Millisecond
	longestResend = 30 * time.Second
	// approvalTries is how often an approval is sent into the unknown before a person is asked.
	approvalTries = 3
)

// sender gets one decision to Gate.
type sender struct {
	attempts int
	misses   int           // attempts in a row after which the link was gone
	inDoubt  bool          // some attempt may have been taken
	retryAt  time.Time     // while no attempt is under way
	underWay chan struct{} // closed when the attempt ends
	refusal  string        // why the decision was handed back
}

func (e *entry) sending() bool { return e.sender != nil && e.sender.underWay != nil }

func (e *entry) retryDue() time.Time {
	if e.sender == nil || e.sending() {
		return never
	}
	return e.sender.retryAt
}

func (d *Decision) event(kind EventKind) Event {
	event := Event{Kind: kind, Actor: d.Author(), Outcome: d.Outcome, Detail: d.Reason}
	switch {
	case d.Result == NotTaken:
		event.Detail = "Gate did not take it: " + d.Cause
	case d.Result == Unknown && d.Rule != "":
		event.Detail = fmt.Sprintf("sent by rule %s, result unknown: %s", d.Rule, d.Cause)
	case d.Result == Unknown:
		event.Detail = "sent, result unknown: " + d.Cause
	}
	return event
}

// decide acts on a decision by a rule or by authorised people. For wardcell,
// recording it is all there is to do. For Gate it is recorded, and then sent.
func (r *Relay) decide(e *entry, d Decision, now time.Time) {
	e.Decision = &d
	if e.Source == SourceWardcell {
		d.Result = Taken
		r.close(e, Decided, "", now)
		return
	}
	d.Result = Sending
	e.sender = &sender{}
	r.audit(e, d.event(EventDeciding))
	r.send(e)
}

// send starts an attempt. Repeating one is safe, because Gate's token works once.
func (r *Relay) send(e *entry) {
	s, ended, decision := e.sender, make(chan struct{}), *e.Decision
	decision.UnderWay = true
	s.underWay, e.Decision = ended, &decision
	r.save(e)
	secrets, recorded := e.Secrets, e.recorded
	timeout := personTimeout
	if decision.Rule != "" {
		timeout = ruleTimeout
	}
	started := r.spawn(func() {
		defer close(ended)
		if r.commit(recorded) != nil || !r.depart(e) {
			return
		}
		ctx, cancel := context.WithTimeout(r.calls, timeout)
		attempt := r.cfg.Gate.Send(ctx, secrets, decision)
		cancel()

		r.mu.Lock()
		defer r.unlock()
		s.underWay = nil
		now := time.Now()
		r.sent(e, attempt, now)
		r.advance(e, now)
	})
	if !started {
		close(ended)
	}
}

// depart counts an attempt, unless the request was given up while it was being recorded.
func (r *Relay) depart(e *entry) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.State == Open {
		e.sender.attempts++
	}
	return e.State == Open
}

// sent draws the conclusion from an attempt, and from those before it.
func (r *Relay) sent(e *entry, attempt Attempt, now time.Time) {
	s, before, d := e.sender, e.Decision.Result, *e.Decision
	s.inDoubt = s.inDoubt || attempt.Result == Unknown
	if s.misses++; attempt.Link != LinkGone {
		s.misses = 0
	}
	d.Result, d.Cause, d.UnderWay = attempt.Result, attempt.Cause, false
	if d.Result == NotTaken && before == Unknown && attempt.Link != LinkLive {
		d.Result, d.Cause = Unknown, "an earlier attempt may have been taken; since then, "+d.Cause
	}
	e.Decision = &d
	if d.Result != Taken {
		r.cfg.Observer.GateMissed(d.Result)
	}
	if d.Result == Taken || d.Result == Unknown && s.misses >= missesToClose {
		r.close(e, Decided, "", now)
		return
	}

	r.save(e)
	if d.Result != before {
		r.audit(e, d.event(EventFailed))
		r.cfg.Log.Error("Gate was not seen to take a decision",
			"id", e.ID, "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	if d.Outcome.Grants() && (d.Result == NotTaken || s.misses == 0 && s.attempts >= approvalTries) {
		r.handBack(e, now)
		return
	}
	// A refusal never turns back into a question: it is sent until the link expires.
	s.retryAt = now.Add(backoff(s.attempts, firstResend, longestResend))
	if s.misses > 0 && s.misses < missesToClose {
		s.retryAt = now.Add(confirmInterval)
	}
	if d.Result != before {
		r.notice(e)
		r.revise(e)
	}
	r.acknowledge(e, now)
}

// handBack leaves to a person an approval that Gate was not seen to take.
func (r *Relay) handBack(e *entry, now time.Time) {
	d := e.Decision
	what, fate := "An approval was sent", "but Gate did not take it"
	if d.Rule != "" {
		what += " by rule " + d.Rule
	}
	if d.Result == Unknown {
		fate = "result unknown"
	}
	e.Note = fmt.Sprintf("%s, %s: %s.", what, fate, d.Cause)
	e.sender.refusal = d.Cause
	r.dropDecision(e)
	r.revise(e)
	for _, card := range e.deliveries {
		if card.posting != nil {
			r.scheduleReminder(card.posting, now)
		}
	}
}

// dropDecision gives a rule its use back, unless Gate may have taken the decision.
func (r *Relay) dropDecision(e *entry) {
	if e.Decision.Rule != "" && !e.sender.inDoubt {
		r.caps.refund(e.Charged, e.ReceivedAt)
		e.Charged = ""
	}
	e.Decision, e.sender = nil, nil
}
