package relay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

// What the relay holds open at most, so that its memory is bounded.
const (
	maxOpen     = 50_000
	maxOpenText = 512 << 20
)

// entry is an open request, with what the Relay needs to serve it. The outbox and the
// guard hold a pointer to its Request, which changes only under the journal's lock.
type entry struct {
	approval.Request
	planning
	guard   Guard
	alarm   schedule.Alarm  // for its next deadline
	receipt *pendingReceipt // until its guard has heard of it

	attempt          *attempt // while people wait to hear what came of their decision
	objectionAttempt *attempt // the same for those who wait for its Objection
	outsiders        []string // who is already recorded for opening it without being an approver
}

// closedRequest is what stays in memory of a closed request: enough to give a repeat
// the same answer.
type closedRequest struct {
	fingerprint approval.Fingerprint
	state       approval.State
	admission   approval.Admission
	cause       string
	decision    *approval.Decision
	keepUntil   time.Time
}

// registry finds requests by ID: the open ones, and those that closed so recently that
// their guard may yet repeat them.
type registry struct {
	open     map[string]*entry
	closed   map[string]*closedRequest
	bySource map[approval.Source]int // how many are open
	openText int                     // bytes of text in open requests
	lastSeq  int64
}

func newRegistry(lastSeq int64) registry {
	return registry{
		open: map[string]*entry{}, closed: map[string]*closedRequest{},
		bySource: map[approval.Source]int{}, lastSeq: lastSeq,
	}
}

// find returns how the request with an ID stands, as far as memory knows.
func (g *registry) find(id string) (_ approval.Status, _ approval.Fingerprint, found bool) {
	if e := g.open[id]; e != nil {
		return e.Status, e.Fingerprint, true
	}
	if c := g.closed[id]; c != nil {
		return approval.Status{State: c.state, Admission: c.admission, Cause: c.cause, Decision: c.decision}, c.fingerprint, true
	}
	return approval.Status{}, approval.Fingerprint{}, false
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

func (g *registry) add(e *entry) {
	g.open[e.ID] = e
	g.bySource[e.Source]++
	g.openText += e.TextSize()
}

func (g *registry) remove(e *entry) {
	delete(g.open, e.ID)
	g.bySource[e.Source]--
	g.openText -= e.TextSize()
}

// where lists the open requests that pass a test, in order of arrival.
func (g *registry) where(test func(*entry) bool) (found []*entry) {
	for _, e := range g.open {
		if test(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return found
}

func (g *registry) rememberClosed(r *approval.Request) {
	g.closed[r.ID] = &closedRequest{r.Fingerprint, r.State, r.Admission, r.Cause, r.Decision, r.KeepUntil}
}

// correctClosed changes what repeats are told of a closed request.
func (g *registry) correctClosed(r *approval.Request) {
	if c := g.closed[r.ID]; c != nil {
		c.cause, c.decision = r.Cause, r.Decision
	}
}

func (g *registry) forgetClosed(now time.Time) {
	maps.DeleteFunc(g.closed, func(_ string, c *closedRequest) bool { return c.keepUntil.Before(now) })
}

// entryOf returns the entry that holds a request, or nil if it has closed.
func (r *Relay) entryOf(request *approval.Request) *entry {
	if !request.Open() {
		return nil
	}
	return r.requests.open[request.ID]
}
