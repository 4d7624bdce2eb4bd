package policy

import (
	"time"
)

// Warnings lists what is valid in the file or in RELAY_APPROVERS, but has no effect as
// things stand. These are not errors, because a file that loaded yesterday must load today.
func (p *Policy) Warnings(now time.Time) []string {
	warnings := problems{file: p.file}
	// Without wardcell the same settings are refused, since the approvers would then cover nothing.
	if env := &p.env; len(env.Approvers) > 0 && env.enables(gateSource) && !env.GateOwnPage {
		warnings.failf(0, "RELAY_APPROVERS covers only wardcell: Gate's requests are decided on Gate's own page, "+
			"where the relay checks nobody; set RELAY_GATE_REVIEW=relay to cover those too")
	}
	for i := range p.routes {
		p.warnOfLateSteps(&p.routes[i], &warnings)
	}
	for i := range p.rules {
		if r := &p.rules[i]; r.endedBy(now) {
			warnings.failf(r.line, "rule %s ended at %s, and is ignored", r.name, timestamp(r.until))
		}
	}
	return warnings.lines()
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
