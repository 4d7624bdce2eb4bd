package relay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// What the relay holds open at most, so that its memory is bounded.
const (
	maxOpen     = 50_000
	maxOpenText = 512 << 20
)

// maxRecent is how many closed requests an inbox shows, and so how many each route keeps.
const maxRecent = 50

// visitors is what is known of the people who have come to a request.
type visitors struct {
	attempt          *attempt // while they wait to hear what came of their decision
	objectionAttempt *attempt // the same for those who wait for its Objection
	outsiders        []string // who is already recorded for opening it without being an approver
}

func (h *Held) visited() *visitors {
	if more := *h.extras; more.visitors == nil {
		more.visitors = &visitors{}
		h.extras = new(more)
	}
	return h.extras.visitors
}

// closedRequest is what stays in memory of a closed request: enough to give a repeat
// the same answer.
type closedRequest struct {
	fingerprint Fingerprint
	state       State
	admission   Admission
	cause       string
	decision    *Decision
	keepUntil   time.Time
}

// registry finds requests by ID: the open ones, and those that closed so recently that
// their guard may yet repeat them.
type registry struct {
	open     map[string]*Held
	closed   map[string]*closedRequest
	bySource map[Source]int     // how many are open
	routes   map[*Route]int     // how many open ones have each
	recent   map[string][]*Held // closed ones for the inbox, by route name, oldest first
	openText int                // bytes of text in open requests
	lastSeq  int64
}

func newRegistry(lastSeq int64) registry {
	return registry{
		open: map[string]*Held{}, closed: map[string]*closedRequest{},
		bySource: map[Source]int{}, routes: map[*Route]int{}, recent: map[string][]*Held{}, lastSeq: lastSeq,
	}
}

// status returns what is known of how the request with an ID stands.
func (g *registry) status(id string) (_ Status, found bool) {
	if h := g.open[id]; h != nil {
		return h.Status(), true
	}
	if c := g.closed[id]; c != nil {
		return Status{State: c.state, Admission: c.admission, Cause: c.cause, Decision: c.decision}, true
	}
	return Status{}, false
}

// fingerprint returns that of the request with an ID.
func (g *registry) fingerprint(id string) (_ Fingerprint, found bool) {
	if h := g.open[id]; h != nil {
		return h.Request().Fingerprint, true
	}
	if c := g.closed[id]; c != nil {
		return c.fingerprint, true
	}
	return Fingerprint{}, false
}

// checkRoom counts heldText too: that of the closed requests that are still in memory.
func (g *registry) checkRoom(heldText int) error {
	if len(g.open) >= maxOpen || g.openText+heldText >= maxOpenText {
		return fmt.Errorf("%w: the relay holds at most %d, with %d MiB of text", ErrFull, maxOpen, maxOpenText>>20)
	}
	return nil
}

func (g *registry) nextSeq() int64 {
	g.lastSeq++
	return g.lastSeq
}

func (g *registry) add(h *Held) {
	g.open[h.ID()] = h
	g.bySource[h.Profile().Source]++
	g.routes[h.Route]++
	g.openText += h.TextSize()
}

func (g *registry) remove(h *Held) {
	delete(g.open, h.ID())
	g.bySource[h.Profile().Source]--
	if g.routes[h.Route]--; g.routes[h.Route] == 0 {
		delete(g.routes, h.Route)
	}
	g.openText -= h.TextSize()
}

// where lists the open requests that pass a test, in order of arrival.
func (g *registry) where(test func(*Held) bool) (found []*Held) {
	for _, h := range g.open {
		if test(h) {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b *Held) int { return cmp.Compare(a.Seq, b.Seq) })
	return found
}

// namedBy lists the open requests whose routes name a person, in no particular order.
func (g *registry) namedBy(p Person, now time.Time) (found []*Held) {
	names := map[*Route]bool{}
	for route := range g.routes {
		names[route] = route.Names(p)
	}
	for _, h := range g.open {
		if names[h.Route] && h.ExpiresAt.After(now) {
			found = append(found, h)
		}
	}
	return found
}

// recentFor lists the latest closed requests whose routes name a person, newest first.
func (g *registry) recentFor(p Person) (found []Request) {
	for _, closed := range g.recent {
		for _, r := range closed {
			if r.Route.Names(p) {
				found = append(found, r.Request())
			}
		}
	}
	slices.SortFunc(found, func(a, b Request) int { return cmp.Or(b.ClosedAt.Compare(a.ClosedAt), cmp.Compare(b.Seq, a.Seq)) })
	return found[:min(len(found), maxRecent)]
}

func (g *registry) rememberClosed(h *Held) {
	r := h.Request()
	g.closed[strings.Clone(r.ID)] = &closedRequest{r.Fingerprint, r.State, r.Admission, r.Cause, r.Decision, r.KeepUntil}
	if len(r.Route.Approvers) > 0 && (r.Decision == nil || !r.Decision.Automatic()) {
		recent := append(g.recent[r.Route.Name], h)
		g.recent[r.Route.Name] = slices.Delete(recent, 0, max(len(recent)-maxRecent, 0))
	}
}

func (g *registry) forgetClosed(now time.Time) {
	maps.DeleteFunc(g.closed, func(_ string, c *closedRequest) bool { return c.keepUntil.Before(now) })
}
