package policy

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
)

// rule is one entry of "rules".
type rule struct {
	name       string
	line       int
	match      matcher
	decide     string // one of Verdicts
	shadow     bool
	maxPerHour int       // 0 for no cap
	maxPreview int       // in characters
	until      time.Time // from then on the rule is ignored; zero for never
	bypass     []string  // the routes on which it may approve although they name approvers
	fields     []string  // the only arguments that it approves; nil for any
}

func (r *rule) endedBy(now time.Time) bool { return !r.until.IsZero() && !now.Before(r.until) }

// overrides reports whether the rule, when it matches, forbids every approval but a person's own.
func (r *rule) overrides() bool { return r.decide != Approve && !r.shadow }

// mayApproveOn reports whether the route's approvers leave room for this rule.
func (r *rule) mayApproveOn(route *route) bool {
	return !route.namesApprovers() || slices.Contains(r.bypass, route.Name)
}

// outcomesFor lists what each decision may be sent as, best first. An approval takes
// the narrowest outcome on offer, and never one that outlasts the request.
var outcomesFor = map[string][]approval.Outcome{
	Approve: {approval.Once, approval.Approve},
	Deny:    {approval.Deny},
	StopRun: {approval.StopRun, approval.Deny},
}

// outcome translates the rule's decision into one that the question offers.
func (r *rule) outcome(q *approval.Question) (o approval.Outcome, offered bool) {
	outcomes := outcomesFor[r.decide]
	if i := slices.IndexFunc(outcomes, q.Offers); i >= 0 {
		return outcomes[i], true
	}
	return "", false
}
