package wardcellguard

import (
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
	"gaterelay/relay"
)

// Deliver needs no call: the plugin's poll returns when the close is recorded.
//
// An "always" also answers the run's other open questions that it covers, as wardcell
// would had they come later. Those are allowed once, since the first answer is saved.
func (g *Guard) Deliver(r *approval.Request, now time.Time) {
	var covered []*approval.Request
	if outcome := r.Decision.Outcome; outcome == approval.AlwaysHost || outcome == approval.AlwaysRequest {
		covered = slices.DeleteFunc(g.openIn(r.Run), func(other *approval.Request) bool { return other == r || !covers(r, other) })
	}
	r.AlsoAnswered += int32(len(covered))
	g.requests.Report(r, relay.DeliveryReport{Result: approval.Taken, Next: relay.Finished}, now)
	for _, other := range covered {
		if other.Open() { // a grant made with the same press may have come first
			g.requests.Cover(other, approval.Decision{Outcome: approval.Once, Votes: r.Decision.Votes}, r, now)
		} else {
			r.AlsoAnswered--
		}
	}
}

// covers reports whether the "always" that one question got answers another of its run.
// Masked texts never match, since two of them can look alike and differ.
func covers(decided, other *approval.Request) bool {
	sameRun := decided.Agent == other.Agent && !safetext.Masked(decided.Agent+decided.Run)
	a, b := decided.Network, other.Network
	sameHost := a.Host == b.Host && a.Port == b.Port && a.Protocol == b.Protocol && !safetext.Masked(a.Host)
	sameRequest := a.Method == b.Method && a.Path == b.Path && !safetext.Masked(a.Method+a.Path)
	return sameRun && decided.Route.SameAuthority(other.Route) && sameHost &&
		(decided.Decision.Outcome == approval.AlwaysHost || sameRequest)
}
