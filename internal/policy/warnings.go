package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Warnings lists what is valid in the file or in RELAY_APPROVERS, but has no effect as
// things stand. These are not errors, because a file that loaded yesterday must load today.
func (p *Policy) Warnings(now time.Time) []string {
	warnings := problems{file: p.file}
	p.warnOfOwners(&warnings)
	// With no other source the same settings are refused, since they would then cover nothing.
	if env := &p.env; env.enables(gateSource) && !env.GateOwnPage {
		const why = "Gate's requests are decided on Gate's own page, where the relay checks nobody; set RELAY_GATE_REVIEW=relay to cover those too"
		if len(env.Approvers) > 0 {
			others := slices.DeleteFunc(slices.Clone(p.sources), func(s Source) bool { return s == gateSource || !env.enables(s) })
			warnings.failf(0, "RELAY_APPROVERS covers only %s: %s", cmp.Or(strings.Join(others.names(), " and "), "other sources"), why)
		}
		if slices.ContainsFunc(p.agents, func(a agent) bool { return a.owner != "" && a.keyHash == nil }) {
			warnings.failf(0, "owners count only for other sources: %s", why)
		}
	}
	for i := range p.routes {
		p.warnOfLateSteps(&p.routes[i], &warnings)
	}
	for i := range p.rules {
		r := &p.rules[i]
		if r.endedBy(now) {
			warnings.failf(r.line, "rule %s ended at %s, and is ignored", r.name, timestamp(r.until))
		}
		r.warnOfUnlistedFields(&warnings)
	}
	return warnings.lines()
}

// warnOfUnlistedFields warns of an approve rule that holds back the very calls that its condition is about.
func (r *rule) warnOfUnlistedFields(warnings *problems) {
	if r.decide != Approve || r.match.when == nil {
		return
	}
	for _, name := range r.match.when.Fields() {
		if !slices.Contains(r.fields, name) {
			warnings.failf(r.line, `the condition reads args.%s, but a call with that field is held back; list it under "fields", with the others that the call may have`, name)
			return
		}
	}
}

// warnOfLateSteps warns of a reminder or an escalation that is due once Gate has given up.
func (p *Policy) warnOfLateSteps(r *route, warnings *problems) {
	timeout := p.env.GateTimeout
	if timeout == 0 || !r.match.covers(gateSource) || !p.env.Gate && !p.env.Offline {
		return
	}
	warn := func(step string, after time.Duration) {
		if after >= timeout {
			warnings.failf(r.line, "this route %s after %v, but Gate stops waiting after %v (RELAY_GATE_TIMEOUT); choose an earlier time", step, after, timeout)
		}
	}
	warn("reminds", r.RemindAfter)
	warn("escalates", r.EscalateAfter)
}
