package gateguard

import "time"

const (
	// missesToClose is how many 404s in a row show that a link is gone, at an address that
	// has given no cause for doubt. Each comeback adds missesPerComeback.
	missesToClose     = 3
	missesPerComeback = 2
	// comebacksToDistrust is how many comebacks make every 404 at an address worthless.
	comebacksToDistrust = 3
	// doubtLasts is how long after the latest comeback all of them are forgotten.
	doubtLasts = 10 * time.Minute
	// linksToVouch is how many links must have been seen live for an address to vouch for
	// one that never was.
	linksToVouch = 3
)

// trust is how far a 404 from one address can be believed.
//
// Gate answers 404 for a request that has closed. But so does a proxy in the middle of a
// deployment, and so does the wrong Gate when several share an address. The sign of these
// is a comeback: a link that is live after a 404. Closing a card by mistake takes away
// the link that an agent is waiting on, so doubt always leaves a card open.
type trust struct {
	comebacks    int // each within doubtLasts of the one before
	lastComeback time.Time

	liveLinks int // how many links have been seen live here
	// strangerAt is when a link that is a stranger last answered 404.
	strangerAt time.Time
}

func (t *trust) doubts(now time.Time) int {
	if now.Sub(t.lastComeback) >= doubtLasts {
		return 0
	}
	return t.comebacks
}

// distrusted reports whether no number of 404s closes a request here.
func (t *trust) distrusted(now time.Time) bool { return t.doubts(now) >= comebacksToDistrust }

// missesNeeded is how many 404s in a row close a request, unless the address is distrusted.
func (t *trust) missesNeeded(now time.Time) int {
	return missesToClose + missesPerComeback*t.doubts(now)
}

// cameBack records a link that is live after 404s that began at some time. Links that were
// gone together count once, since one lapse of a proxy explains them all.
func (t *trust) cameBack(goneSince, now time.Time) {
	if doubts := t.doubts(now); doubts == 0 || goneSince.After(t.lastComeback) {
		t.comebacks, t.lastComeback = doubts+1, now
	}
}

// distrust takes up the verdict that an earlier engine stored.
func (t *trust) distrust(now time.Time) { t.comebacks, t.lastComeback = comebacksToDistrust, now }

// vouches reports whether a 404 counts even for a link that the relay was too late to see
// live: other links have been, and none has lately been a stranger here or come back.
func (t *trust) vouches(now time.Time) bool {
	return t.liveLinks >= linksToVouch && t.doubts(now) == 0 && now.Sub(t.strangerAt) >= doubtLasts
}

// standing is what watching has shown about one link. It is the request's GuardMemo too, so
// that a restart does not lose it.
type standing string

const (
	unseen   standing = ""
	seenLive standing = "live"
	// shared was last seen live while several Gates seemed to share its address.
	shared standing = "shared"
	// stranger answered 404 before anybody could have decided, so its Gate is probably not the
	// one that the relay reaches.
	stranger standing = "stranger"
)

func (s standing) wasLive() bool { return s == seenLive || s == shared }
