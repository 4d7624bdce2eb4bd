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
	// approvalTries is how often an approval is sent into the unknown while its link stays live.
	approvalTries = 3
)

// sender gets one decision to Gate.
type sender struct {
	attempts int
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
	r.save(e)
	r.audit(e, d.event(EventDeciding))
	r.send(e)
}

// send starts an attempt. Repeating one is safe, because Gate's token works once.
func (r *Relay) send(e *entry) {
	underWay := make(chan struct{})
	e.sender.underWay = underWay
	secrets, decision, recorded := e.Secrets, *e.Decision, r.journal.next
	timeout := personTimeout
	if decision.Rule != "" {
		timeout = ruleTimeout
	}
	r.spawn(func() {
		if r.commit(recorded) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(r.calls, timeout)
		attempt := r.cfg.Gate.Send(ctx, secrets, decision)
		cancel()

		r.mu.Lock()
		defer r.unlock()
		e.sender.underWay = nil
		now := time.Now()
		r.sent(e, attempt, now)
		r.advance(e, now)
		close(underWay)
	})
}

// sent draws the conclusion from an attempt, and from those before it.
func (r *Relay) sent(e *entry, attempt Attempt, now time.Time) {
	s, before, d := e.sender, *e.Decision, *e.Decision
	s.attempts++
	s.inDoubt = s.inDoubt || attempt.Result == Unknown
	d.Result, d.Cause = attempt.Result, attempt.Cause
	if d.Result == NotTaken && before.Result == Unknown && attempt.Link != LinkLive {
		// This attempt may have failed just because an earlier one succeeded.
		d.Result, d.Cause = Unknown, before.Cause
	}
	e.Decision = &d
	if d.Result != Taken {
		r.cfg.Observer.GateMissed(d.Result)
	}
	if d.Result == Taken || d.Result == Unknown && attempt.Link == LinkGone {
		r.close(e, Decided, "", now)
		return
	}

	if d.Result != before.Result {
		r.audit(e, d.event(EventFailed))
		r.cfg.Log.Error("Gate was not seen to take a decision",
			"id", e.ID, "by", d.Author(), "outcome", string(d.Outcome), "result", string(d.Result), "cause", d.Cause)
	}
	fruitless := d.Result == NotTaken || attempt.Link == LinkLive && s.attempts >= approvalTries
	if fruitless && d.Outcome.Grants() {
		r.handBack(e, now)
		return
	}
	// A refusal never turns back into a question: it is sent until the link expires.
	s.retryAt = now.Add(backoff(s.attempts, firstResend, longestResend))
	if d.Result != before.Result {
		r.notice(e)
		r.revise(e)
	}
	r.acknowledge(e, now)
}

// handBack leaves to a person an approval that Gate did not take.
func (r *Relay) handBack(e *entry, now time.Time) {
	d := e.Decision
	what, fate := "An approval was sent", "Gate did not take it"
	if d.Rule != "" {
		what = "Rule " + d.Rule + " sent an approval"
	}
	if d.Result == Unknown {
		fate = "Gate was still waiting afterwards"
	}
	e.Note = fmt.Sprintf("%s, but %s. %s.", what, fate, d.Cause)
	if d.Rule != "" && !e.sender.inDoubt {
		r.caps.refund(d.Rule, e.ReceivedAt)
		e.Charged = ""
	}
	e.sender.refusal = d.Cause
	e.Decision, e.sender = nil, nil
	r.revise(e)
	for _, card := range e.deliveries {
		if card.posting != nil {
			r.scheduleReminder(card.posting, now)
		}
	}
}
