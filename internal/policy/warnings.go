package policy

import (
	"fmt"
	"time"
)

// Warnings lists what is valid in the file or in RELAY_APPROVERS, but has no effect as
// things stand. These are not errors, because an operator may cause them on purpose and
// in a hurry: a rule that stops an agent must load although it idles an approve rule.
func (p *Policy) Warnings(now time.Time) []string {
	warnings := problems{file: p.file}
	// Without wardcell the same settings are refused, since the approvers would then cover nothing.
	if env := &p.env; len(env.Approvers) > 0 && env.enables(gateOrigin) && !env.GateOwnPage {
		warnings.failf(0, "RELAY_APPROVERS covers only wardcell: Gate's requests are decided on Gate's own page, "+
			"where the relay checks nobody; set RELAY_GATE_REVIEW=relay to cover those too")
	}
	for i := range p.routes {
		p.warnOfLateSteps(&p.routes[i], &warnings)
	}
	for i := range p.rules {
		r := &p.rules[i]
		switch {
		case r.endedBy(now):
			warnings.failf(r.line, "rule %s ended at %s, and is ignored", r.name, timestamp(r.until))
		case r.decide == Approve:
			if cause := p.alwaysOverruled(r, now); cause != "" {
				warnings.failf(r.line, "rule %s never approves, because %s", r.name, cause)
			}
		}
	}
	return warnings.lines()
}

// warnOfLateSteps warns of a reminder or an escalation that is due once Gate has given up.
func (p *Policy) warnOfLateSteps(r *route, warnings *problems) {
	timeout := p.env.GateTimeout
	if timeout == 0 || !r.match.covers(gateOrigin) || !p.env.Gate && !p.env.Offline {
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

// alwaysOverruled names the stricter rule, or the route with approvers, that plainly
// takes every question which an approve rule matches. Otherwise it returns "".
func (p *Policy) alwaysOverruled(r *rule, now time.Time) string {
	for i := 0; p.rules[i].decide != Approve; i++ { // the stricter rules come first
		if other := &p.rules[i]; other.overrides() && !other.endedBy(now) && other.match.includes(&r.match) {
			return fmt.Sprintf("the stricter rule %s matches all that it does", other.name)
		}
	}
	for i := range p.routes {
		switch route := &p.routes[i]; {
		case route.match.excludes(&r.match):
		case r.mayApproveOn(route):
			return ""
		case route.match.includes(&r.match):
			return fmt.Sprintf("the route on line %d names approvers for all that it matches; to let the rule approve there, name that route in its bypass", route.line)
		}
	}
	return ""
}
