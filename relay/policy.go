package relay

import "gaterelay/internal/approval"

// Policy says where a question goes and whether a rule answers it. Its methods
// are safe for concurrent use, and always speak for the policy now in force.
type Policy interface {
	// Plan must be given the question as the guard sent it, before credentials
	// are masked. It has no effect, so an open request can be planned again
	// after a reload.
	Plan(q *approval.Question) approval.Plan
	// Route returns the route whose Name is name, or nil if there is none any more.
	Route(name string) *approval.Route
	// RoutesOf lists the routes that a source's questions can take.
	RoutesOf(source approval.Source) []*approval.Route
}
