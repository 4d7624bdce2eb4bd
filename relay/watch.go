package relay

import (
	"context"
	"time"
)

const (
	lookInterval    = 3 * time.Second
	confirmInterval = time.Second
	missesToClose   = 3
	lookTimeout     = 3 * time.Second
	looksPerSecond  = 50
	maxLooks        = 16 // under way at one address
	// blindLooks is how many looks in a row may show nothing before the relay backs off.
	blindLooks       = 3
	longestBlindWait = 30 * time.Second
)

// watcher fetches the review links at one Gate address. Gate reports no decisions,
// and a link that turns to 404 is the only sign that a request has closed.
type watcher struct {
	address string
	urgent  queue[*watch] // first looks, and 404s to confirm
	routine queue[*watch]
	pacer   pacer
	alarm   alarm
	looking int
	blind   int // looks in a row that showed nothing
	blindAt time.Time
	shared  bool // several Gates answer here, so a 404 proves nothing
}

// watch is one link.
type watch struct {
	slot[*watch]
	entry   *entry
	watcher *watcher
	last    LinkState
	misses  int  // 404s in a row
	wasGone bool // it has answered 404 at some time
}

func (r *Relay) watch(e *entry, now time.Time) {
	if !r.cfg.WatchGate || e.Source != SourceGate || e.State != Open {
		return
	}
	address, allowed := r.cfg.Gate.Address(e.Secrets.ReviewURL)
	if !allowed {
		return
	}
	w := r.watchers[address]
	if w == nil {
		w = &watcher{address: address, pacer: pacer{rate: Rate{N: 1, Per: time.Second / looksPerSecond}}}
		w.alarm.value = func(now time.Time) { r.lookNext(w, now) }
		r.watchers[address] = w
	}
	if w.shared = w.shared || e.LinkTrust == LinkShared; w.shared {
		return
	}
	e.watch = &watch{entry: e, watcher: w}
	e.watch.value = e.watch
	w.urgent.put(&e.watch.slot, now)
	r.lookNext(w, now)
}

func (e *entry) unwatch() {
	if e.watch != nil {
		e.watch.leave()
		e.watch = nil
	}
}

// seenWaiting reports whether the latest look showed the request open at Gate.
func (e *entry) seenWaiting() bool {
	return e.watch != nil && e.watch.last == LinkLive && !e.watch.watcher.shared && e.watch.watcher.blind < blindLooks
}

func (w *watcher) unused(now time.Time) bool {
	return !w.shared && w.looking+w.urgent.Len()+w.routine.Len() == 0 && now.After(w.pacer.readyAt())
}

func (w *watcher) nextDue() time.Time {
	if w.shared || w.looking >= maxLooks || w.blind >= blindLooks && w.looking > 0 {
		return never
	}
	return later(w.pacer.readyAt(), earlier(w.urgent.earliest(), w.routine.earliest()))
}

// lookNext starts the look that is due, if any, and sets the alarm for the next.
func (r *Relay) lookNext(w *watcher, now time.Time) {
	if !w.nextDue().After(now) {
		r.look(w.urgent.orElse(&w.routine, now).take(), now)
	}
	r.clock.set(&w.alarm, w.nextDue())
}

func (r *Relay) look(link *watch, began time.Time) {
	w, url := link.watcher, link.entry.Secrets.ReviewURL
	w.looking++
	w.pacer.count(began)
	r.spawn(func() {
		ctx, cancel := context.WithTimeout(r.running, lookTimeout)
		sighting := r.cfg.Gate.Look(ctx, url)
		cancel()
		if r.lock() != nil {
			return
		}
		defer r.unlock()
		now := time.Now()
		w.looking--
		r.assessAddress(w, sighting, began, now)
		if link.entry.State == Open && !w.shared {
			r.sighted(link, sighting.Link, now)
		}
		r.lookNext(w, now)
	})
}

// assessAddress backs off from a Gate that does not let the relay in.
func (r *Relay) assessAddress(w *watcher, sighting Sighting, began, now time.Time) {
	if sighting.Link != LinkHidden {
		w.blind = 0
		return
	}
	if began.Before(w.blindAt) { // looks that fail together count once
		return
	}
	w.blind++
	w.blindAt = now
	if w.blind == blindLooks {
		r.cfg.Log.Warn("cannot see Gate's review links, so their cards close only at expiry", "gate", w.address,
			"cause", sighting.Cause, "fix", "set RELAY_GATE_AUTHORIZATION or an internal address in RELAY_GATE_URL, or RELAY_GATE_WATCH=false")
	}
	if w.blind >= blindLooks {
		w.pacer.hold(now.Add(backoff(w.blind-blindLooks+1, time.Second, longestBlindWait)))
	}
}

func (r *Relay) sighted(link *watch, state LinkState, now time.Time) {
	e, w := link.entry, link.watcher
	link.last = state
	switch {
	case state == LinkLive && link.wasGone:
		w.shared, e.LinkTrust = true, LinkShared
		r.save(e)
		r.cfg.Log.Error("a review link came back from a 404: several Gates share this address, so it is no longer watched",
			"gate", w.address, "id", e.ID, "fix", "give each Gate its own PublicBaseAddress, or route by approval id")
		return
	case state == LinkGone:
		link.wasGone = true
		link.misses++
	default:
		link.misses = 0
		if state == LinkLive && e.LinkTrust == LinkUnseen {
			e.LinkTrust = LinkSeenLive
			r.save(e)
		}
	}

	// While a decision of ours may have been taken, its sender draws the conclusion.
	ours := e.sending() || e.Decision != nil && e.Decision.Result != NotTaken
	switch {
	case link.misses == 0 || e.LinkTrust != LinkSeenLive || ours:
		w.routine.put(&link.slot, now.Add(lookInterval))
	case link.misses < missesToClose:
		w.urgent.put(&link.slot, now.Add(confirmInterval))
	case !e.shown && e.Decision == nil:
		r.close(e, Undelivered, "Gate stopped waiting first: "+e.deliveryTrouble(), now)
	default:
		r.close(e, ClosedAtGate, "no longer waiting at Gate", now)
	}
}
