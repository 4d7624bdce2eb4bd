package relay

import (
	"fmt"
	"time"

	"gaterelay/relay/schedule"
)

// Deadline is when an answer is expected to come too late: the sooner of ExpiresAt and
// GivesUpAt. People are shown it, and it orders requests and times reminders. Only
// ExpiresAt closes a request.
func (q *Question) Deadline() time.Time { return deadline(q.ExpiresAt, q.GivesUpAt) }

func deadline(expiresAt, givesUpAt time.Time) time.Time {
	if givesUpAt.IsZero() {
		return expiresAt
	}
	return schedule.Earlier(expiresAt, givesUpAt)
}

// DeadlineIsEstimate reports whether Deadline comes from the relay's settings. If so, the
// request may still be open, and an answer may still count, after it.
func (q *Question) DeadlineIsEstimate() bool { return !q.Deadline().Equal(q.ExpiresAt) }

// endsUnanswered reports whether an open request that is about to close in a state is
// known to have gone without an answer. That takes a guard that gave up by its own clock,
// and a card that linked to the relay's page, so that nobody else had the guard's token.
func (r *Request) endsUnanswered(state State) bool {
	gaveUp := (state == ClosedAtGate || state == Expired) && !r.Profile().WaitsForRelay
	onlyHere := r.Secrets.Link != r.Secrets.ReviewURL
	return gaveUp && onlyHere && r.Decision == nil && !r.WasAnswered && !r.RunStopped
}

// unansweredCause is the Cause of a request that closes Unanswered.
func (r *Request) unansweredCause(state State) string {
	ending := r.Profile().Name + " stopped waiting"
	if state == Expired {
		ending = "the review link expired"
	}
	if len(r.Votes) > 0 {
		return fmt.Sprintf("not enough people answered here (%d of %d) before %s", len(r.Votes), r.Route.Quorum, ending)
	}
	return "nobody answered here before " + ending
}
