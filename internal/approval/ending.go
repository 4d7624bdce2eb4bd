package approval

// Ending is what the relay knows of how a request ended. Cards, pages, the log and reports
// word it, and work none of it out themselves.
type Ending int

// The endings.
const (
	NotEnded Ending = iota

	EndTaken         // the guard took its Decision
	EndResultUnknown // its Decision was sent, and the guard may or may not have taken it
	EndNotTaken      // it had a Decision, which the guard never took

	EndUnanswered  // the guard gave up, and nobody had answered
	EndTooFewVotes // the guard gave up before there were enough approvals
	EndTimedOut    // the relay's own deadline passed, so the agent was refused
	EndWithdrawn   // the agent stopped waiting
	EndAtTerminal  // the agent says that it was answered at its own prompt, so any Decision had no effect
	EndUndelivered // no card reached anybody in time

	// The relay does not know the outcome of these.
	EndUnconfirmed // an approval was dropped unconfirmed, and nothing else was decided
	EndAtGuard     // the guard no longer waits: it was answered on the guard's own page, or timed out
	EndLinkExpired // the guard's link expired
	EndRestored    // it was open in a restored backup, and may have been decided after that was made
)

// Ending says how the request ended.
func (r *Request) Ending() Ending {
	switch d := r.Decision; {
	case r.State == Open:
		return NotEnded
	case r.Terminal != "":
		return EndAtTerminal
	case d != nil && d.Result == Taken:
		return EndTaken
	case r.Restored:
		return EndRestored
	case d != nil && (d.Result == NotTaken || d.Result == Recorded):
		return EndNotTaken
	case d != nil:
		return EndResultUnknown
	case r.State == Withdrawn:
		return EndWithdrawn
	case r.State == Undelivered:
		return EndUndelivered
	case r.State == Expired && r.waitedForRelay():
		return EndTimedOut
	case r.Unanswered && len(r.Votes) > 0:
		return EndTooFewVotes
	case r.Unanswered:
		return EndUnanswered
	case r.WasAnswered:
		return EndUnconfirmed
	case r.State == Expired:
		return EndLinkExpired
	}
	return EndAtGuard
}

// waitedForRelay also serves for a request that is read from the store, and so has no Guard.
// Of the relay's own guards, only Gate keeps a clock.
func (r *Request) waitedForRelay() bool {
	if r.Guard == nil {
		return r.Source != SourceGate
	}
	return r.Profile().WaitsForRelay
}
