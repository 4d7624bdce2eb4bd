package approval

import (
	"slices"
	"time"
)

// CapWindow is the period over which a rule's decisions are counted.
const CapWindow = time.Hour

// Caps holds each rule's decisions of the last hour, oldest first. It is not
// safe for concurrent use.
type Caps map[string][]time.Time

// Choose returns the first verdict with room under its cap, and counts it.
func (c Caps) Choose(verdicts []Verdict, now time.Time) (Verdict, bool) {
	for _, v := range verdicts {
		c.forget(v.Rule, now)
		if v.MaxPerHour == 0 || len(c[v.Rule]) < v.MaxPerHour {
			c.Charge(v.Rule, now)
			return v, true
		}
	}
	return Verdict{}, false
}

// Charge counts a decision.
func (c Caps) Charge(rule string, at time.Time) {
	i, _ := slices.BinarySearchFunc(c[rule], at, time.Time.Compare)
	c[rule] = slices.Insert(c[rule], i, at)
}

// Refund takes back the Charge made at a time.
func (c Caps) Refund(rule string, at time.Time) {
	// A step of the clock can leave loaded uses out of order with later ones.
	if i := slices.IndexFunc(c[rule], at.Equal); i >= 0 {
		c[rule] = slices.Delete(c[rule], i, i+1)
	}
}

// ForgetOld drops the decisions that no longer count.
func (c Caps) ForgetOld(now time.Time) {
	for rule := range c {
		c.forget(rule, now)
	}
}

func (c Caps) forget(rule string, now time.Time) {
	uses := c[rule]
	for len(uses) > 0 && now.Sub(uses[0]) >= CapWindow {
		uses = uses[1:]
	}
	c[rule] = uses
	if len(uses) == 0 {
		delete(c, rule)
	}
}
