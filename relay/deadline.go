package relay

import (
	"fmt"

	"gaterelay/internal/approval"
)

// endsUnanswered reports whether an open request that is about to close in a state is
// known to have gone without an answer. That takes a guard that gave up by its own clock,
// and a card that linked to the relay's page, so that nobody else had the guard's token.
func (e *entry) endsUnanswered(state approval.State) bool {
	gaveUp := (state == approval.ClosedAtGate || state == approval.Expired) && !e.Profile().WaitsForRelay
	onlyHere := e.Secrets.Link != e.Secrets.ReviewURL
	return gaveUp && onlyHere && e.Decision == nil && !e.WasAnswered && !e.RunStopped
}

// unansweredCause is the Cause of a request that closes Unanswered.
func (e *entry) unansweredCause(state approval.State) string {
	ending := e.Profile().Name + " stopped waiting"
	if state == approval.Expired {
		ending = "the review link expired"
	}
	if len(e.Votes) > 0 {
		return fmt.Sprintf("not enough people answered here (%d of %d) before %s", len(e.Votes), e.Route.Quorum, ending)
	}
	return "nobody answered here before " + ending
}
