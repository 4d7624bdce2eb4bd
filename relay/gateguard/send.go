package gateguard

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay"
	"gaterelay/relay/schedule"
)

const (
	// A rule decides while Gate waits for the webhook's answer; a person can wait longer.
	automaticTimeout = 1500 * time.Millisecond
	personTimeout    = 3 * time.Second

	// maxCalls bounds the decisions on their way at once, when one press makes thousands.
	maxCalls = 128

	firstResend   = 250 * time.Millisecond
	longestResend = 30 * time.Second
	// approvalTries is how often an approval is sent into the unknown before a person is asked.
	approvalTries = 3
)

// sender gets one decision to Gate, and remembers what its attempts have shown. It is
// either in an attempt (the Decision is UnderWay) or waiting for its retry alarm.
//
// Repeating an attempt is safe, because Gate's token works once. A refusal is repeated
// until the link expires. An approval is handed back to people sooner, so that they can
// still change their minds.
type sender struct {
	outcome  approval.Outcome
	attempts int
	misses   int    // attempts in a row after which the link was gone
	inDoubt  bool   // some attempt may have been taken
	advised  string // the advice that was last logged
	retry    schedule.Alarm
}

// Deliver starts an attempt, which leaves only when the intent is in the store.
func (g *Guard) Deliver(r *approval.Request, _ time.Time) {
	decision := *r.Decision
	s := g.senders[r]
	if s == nil || decision.Result == approval.Sending {
		g.stopSending(r)
		s = &sender{outcome: decision.Outcome, inDoubt: decision.Result == approval.Unknown}
		s.retry.Value = func(now time.Time) { g.requests.Retry(r, now) }
		g.senders[r] = s
	}
	s.retry.Leave()

	journal := g.rt.Journal
	secrets, recorded, webhookWaits := r.Secrets, journal.Next(), r.Pending()
	timeout := personTimeout
	if decision.Automatic() {
		timeout = automaticTimeout
	}
	g.rt.Workers.Go(func() {
		if recorded.Write() != nil {
			return
		}
		if decision.Outcome.Allows() && decision.Result != approval.Sending && !g.clearedInTurn(r) {
			return
		}
		if !webhookWaits {
			g.calls <- struct{}{}
			defer func() { <-g.calls }()
		}
		if !g.requests.Cleared(r) {
			return
		}
		ctx, cancel := context.WithTimeout(g.rt.Workers.Calls, timeout)
		attempt := g.cfg.Client.Send(ctx, secrets, decision)
		cancel()
		journal.Conclude(func(now time.Time) { g.sent(r, s, attempt, now) })
	})
}

// clearedInTurn has one resent approval at a time checked. After a start or a reload that runs the
// rules, and hundreds at once would leave webhooks no share of the processor, and refusals no call.
func (g *Guard) clearedInTurn(r *approval.Request) bool {
	g.resends <- struct{}{}
	defer func() { <-g.resends }()
	return g.requests.Cleared(r)
}

func (g *Guard) sent(r *approval.Request, s *sender, attempt Attempt, now time.Time) {
	if attempt.Advice != "" && attempt.Advice != s.advised {
		s.advised = attempt.Advice
		g.rt.Log.Warn("why a decision may not have reached Gate", "id", r.ID, "cause", attempt.Cause, "advice", attempt.Advice)
	}
	report := s.conclude(attempt, r.Decision.Result)
	switch {
	case report.Next != relay.Retrying:
		g.stopSending(r)
	case s.misses > 0 && s.misses < missesToClose:
		g.rt.Clock.Set(&s.retry, now.Add(confirmInterval))
	default:
		g.rt.Clock.Set(&s.retry, now.Add(schedule.Backoff(s.attempts, firstResend, longestResend)))
	}
	g.requests.Report(r, report, now)
}

// conclude says what follows from an attempt, given the result of those before it.
func (s *sender) conclude(attempt Attempt, before approval.Result) relay.DeliveryReport {
	s.attempts++
	s.inDoubt = s.inDoubt || attempt.Result == approval.Unknown
	s.misses++
	if attempt.Link != LinkGone {
		s.misses = 0
	}
	report := relay.DeliveryReport{Result: attempt.Result, Cause: attempt.Cause, Next: relay.Retrying, InDoubt: s.inDoubt}
	if attempt.Result == approval.NotTaken && before == approval.Unknown && attempt.Link != LinkLive {
		report.Result, report.Cause = approval.Unknown, "an earlier attempt may have been taken; since then, "+attempt.Cause
	}
	switch {
	case report.Result == approval.Taken, report.Result == approval.Unknown && s.misses >= missesToClose:
		report.Next = relay.Finished
	case s.outcome.Allows() && (report.Result == approval.NotTaken || s.misses == 0 && s.attempts >= approvalTries):
		report.Next = relay.AskAgain
	}
	return report
}

func (g *Guard) stopSending(r *approval.Request) {
	if s := g.senders[r]; s != nil {
		s.retry.Leave()
		delete(g.senders, r)
	}
}
