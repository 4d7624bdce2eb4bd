package relay

import "reflect"

// Status returns the part of the request that changes.
func (h *Held) Status() Status { return *h.status }

// Open reports whether the request is still open.
func (h *Held) Open() bool { return h.status.State == Open }

// Pending reports whether the relay has yet to resolve what to tell the request's guard.
func (h *Held) Pending() bool { return h.status.Admission == Pending }

// Decision returns the one in the request's Status, if any.
func (h *Held) Decision() *Decision { return h.status.Decision }

// Amend changes the request's Status in memory. Journal.Save then has it stored.
func (h *Held) Amend(change func(*Status)) {
	status := *h.status
	change(&status)
	h.status = share(status)
}

// SetDecision amends the request with a new Decision, or a changed copy of its own.
func (h *Held) SetDecision(d Decision) { h.Amend(func(s *Status) { s.Decision = &d }) }

// usualStatuses are all that most requests go through until somebody answers them.
var usualStatuses = []*Status{
	{State: Open},
	{State: Open, Admission: Acknowledged},
	{State: Open, Admission: Acknowledged, LinkTrust: LinkSeenLive},
}

// share returns one of the usual statuses if that is equal to this one, and otherwise a copy.
func share(status Status) *Status {
	for _, usual := range usualStatuses {
		if status.State == usual.State && status.Admission == usual.Admission && status.LinkTrust == usual.LinkTrust {
			rest := status
			if rest.State, rest.Admission, rest.LinkTrust = "", "", ""; reflect.ValueOf(&rest).Elem().IsZero() {
				return usual
			}
		}
	}
	return new(status)
}
