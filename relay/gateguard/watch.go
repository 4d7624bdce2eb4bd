package gateguard

import (
	"context"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/relay/schedule"
)

const (
	// lookInterval is the least time between routine looks at one link.
	lookInterval = 3 * time.Second
	// confirmInterval is the time between a 404 and the look that checks it.
	confirmInterval = time.Second
	// quickestAnswer is less than a person needs to open a new card's link and decide.
	quickestAnswer = 2 * time.Second
	lookTimeout    = 3 * time.Second
	maxLooks       = 16 // under way at one address
	// watcherMemory is how long an address without links keeps what was learned of it.
	watcherMemory = doubtLasts
)

// watcher looks at the review links at one Gate address. Each link is in one of its two
// queues, or in a look. Its pace says when a look may go (pace.go), and its trust what a
// 404 proves (trust.go).
type watcher struct {
	address string
	links   int
	urgent  schedule.Queue[*link] // first looks and 404s to confirm, by when they are due
	routine schedule.Queue[*link] // by when their last look began
	looking int                   // looks under way
	alarm   schedule.Alarm        // for the next look, or for dropping the watcher

	pace  pace
	trust trust
}

// link is the review link of one open request, and what looking at it has shown.
type link struct {
	request *approval.Request
	watcher *watcher
	slot    schedule.Slot[*link]

	standing  standing
	last      LinkState
	misses    int       // 404s in a row
	goneSince time.Time // of the first 404 since it was last live, or zero
}

// watch has a link looked at right away, since its 404s mean most once it has been seen live.
func (g *Guard) watch(r *approval.Request, now time.Time) {
	address, allowed := g.cfg.Client.Address(r.Secrets.ReviewURL)
	if !allowed {
		return
	}
	w := g.watchers[address]
	if w == nil {
		w = &watcher{address: address}
		w.alarm.Value = func(now time.Time) { g.lookNext(w, now) }
		g.watchers[address] = w
	}
	l := &link{request: r, watcher: w, standing: standing(r.GuardMemo)}
	l.slot.Value = l
	g.links[r] = l
	w.links++

	switch l.standing {
	case shared:
		w.trust.distrust(now)
	case stranger:
		w.trust.strangerAt = now
	}
	w.urgent.Put(&l.slot, now)
	if w.urgent.First() == l { // otherwise the watcher is already due
		g.lookNext(w, now)
	}
}

func (g *Guard) unwatch(r *approval.Request) {
	if l := g.links[r]; l != nil {
		l.slot.Leave()
		l.watcher.links--
		delete(g.links, r)
	}
}

// StillWaiting reports whether the latest look showed the request open at Gate.
func (g *Guard) StillWaiting(r *approval.Request) bool {
	l := g.links[r]
	return l != nil && l.last == LinkLive && !l.watcher.pace.obstructed()
}

// nextLookAt is when the next look may go, or Never until one under way has ended.
func (w *watcher) nextLookAt() time.Time {
	if w.looking >= maxLooks || w.pace.obstructed() && w.looking > 0 {
		return schedule.Never
	}
	due := w.urgent.Earliest()
	if w.routine.Len() > 0 {
		seen := w.routine.Earliest()
		inBudget := schedule.Later(seen.Add(lookInterval), w.pace.budgetAt)
		due = schedule.Earlier(due, schedule.Earlier(inBudget, seen.Add(longestUnseen)))
	}
	return schedule.Later(due, w.pace.readyAt())
}

// lookNext starts the look that is due, if any, and sets the alarm for the next.
func (g *Guard) lookNext(w *watcher, now time.Time) {
	if !w.nextLookAt().After(now) {
		g.look(w.urgent.OrElse(&w.routine, now).Take(), now)
	}
	switch forgetAt := w.pace.lastLook.Add(watcherMemory); {
	case w.links+w.looking > 0:
		g.rt.Clock.Set(&w.alarm, w.nextLookAt())
	case forgetAt.After(now):
		g.rt.Clock.Set(&w.alarm, forgetAt)
	default:
		w.alarm.Leave()
		delete(g.watchers, w.address)
	}
}

func (g *Guard) look(l *link, began time.Time) {
	w, url := l.watcher, l.request.Secrets.ReviewURL
	w.looking++
	w.pace.count(w.links, began)
	g.rt.Workers.Go(func() {
		ctx, cancel := context.WithTimeout(g.rt.Workers.Running, lookTimeout)
		sighting := g.cfg.Client.Look(ctx, url)
		cancel()
		_ = g.rt.Journal.Change(func(now time.Time) { // a look that a stop cut short shows nothing
			w.looking--
			g.report(w, w.pace.learn(sighting, began, now), sighting)
			if l.request.Open() {
				g.note(l, sighting, began, now)
				g.closeOrRequeue(l, sighting, began, now)
			}
			g.lookNext(w, now)
		})
	})
}

func (g *Guard) report(w *watcher, t trouble, sighting Sighting) {
	switch t {
	case wentBlind:
		g.rt.Log.Warn("cannot see Gate's review links, so their cards close only at expiry", "gate", w.address, "cause", sighting.Cause)
	case slowedDown:
		g.rt.Log.Warn("Gate's host is busy, so its review links are watched more slowly", "gate", w.address, "cause", sighting.Cause,
			"fix", "if it has a rate limiter, give the relay a partition of its own")
	}
}

// note records what a look showed of a link and of its address.
func (g *Guard) note(l *link, sighting Sighting, began, now time.Time) {
	r, trust := l.request, &l.watcher.trust
	l.last = sighting.Link
	switch {
	case sighting.Link == LinkLive:
		if !l.standing.wasLive() {
			trust.liveLinks++
		}
		if !l.goneSince.IsZero() {
			g.noteComeback(l, now)
		}
		l.misses, l.goneSince = 0, time.Time{}
		if trust.distrusted(now) {
			l.standing = shared
		} else {
			l.standing = seenLive
		}
	case sighting.Link == LinkGone:
		l.misses++
		if l.goneSince.IsZero() {
			l.goneSince = now
		}
		if l.standing == unseen && began.Sub(r.ReceivedAt) < quickestAnswer {
			l.standing = stranger
		}
		if l.standing == stranger {
			trust.strangerAt = now
		}
	case !sighting.Busy: // a busy host has not even tried, so that is no break in the row
		l.misses = 0
	}
	g.requests.Remember(r, string(l.standing))
}

func (g *Guard) noteComeback(l *link, now time.Time) {
	w := l.watcher
	already := w.trust.distrusted(now)
	w.trust.cameBack(l.goneSince, now)
	if !already && w.trust.distrusted(now) {
		g.rt.Log.Error("review links keep coming back from 404: several Gates share this address, so a 404 closes no card until that has stopped for ten minutes",
			"gate", w.address, "id", l.request.ID, "fix", "give each Gate its own PublicBaseAddress, or route by approval id")
	}
}

// closeOrRequeue closes a request whose link is surely gone, or else plans the next look.
func (g *Guard) closeOrRequeue(l *link, sighting Sighting, began, now time.Time) {
	r, w := l.request, l.watcher
	// While a decision of ours may have been taken, its sender draws the conclusion.
	d := r.Decision
	ours := d != nil && (d.UnderWay || d.Result != approval.NotTaken)
	believed := l.standing.wasLive() && !w.trust.distrusted(now) || l.standing == unseen && w.trust.vouches(now)
	switch {
	case sighting.Busy && l.standing == unseen:
		w.urgent.Put(&l.slot, now)
	case l.misses == 0 || !believed || ours:
		w.routine.Put(&l.slot, began)
	case l.misses < w.trust.missesNeeded(now) || sighting.Busy:
		w.urgent.Put(&l.slot, now.Add(confirmInterval))
	default:
		g.requests.End(r, approval.ClosedAtGate, "no longer waiting at Gate", now)
	}
}
