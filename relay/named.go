package relay

import (
	"time"

	"gaterelay/internal/approval"
)

// Names reports whether any route names the person as an approver, and whether any names
// anyone at all. The routes of open requests count too, since a reload does not change them.
func (r *Relay) Names(p approval.Person) (person, anyone bool) {
	note := func(route *approval.Route) {
		person, anyone = person || route.Names(p), anyone || len(route.Approvers) > 0
	}
	for source := range r.guards {
		for _, route := range r.cfg.Policy.RoutesOf(source) {
			note(route)
		}
	}
	if !person {
		r.rt.Journal.Read(func(time.Time) {
			for route := range r.requests.routes {
				note(route)
			}
		})
	}
	return person, anyone
}
