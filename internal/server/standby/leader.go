package standby

import (
	"context"
	"time"
)

const (
	leaderTTL     = 100 * time.Millisecond
	leaderTimeout = time.Second
)

// Linger is how long a relay must go on listening after it steps down, since the
// others forward to it until their next lookup.
const Linger = 3 * leaderTTL

// leaderCache remembers for a moment which relay is active, so that the database is asked
// at the same rate however many calls come in. A caller takes the one answer out of the
// channel and puts it back: a lock that, unlike a mutex, lets a test's fake clock run.
type leaderCache struct {
	lookup func(context.Context) (string, error)
	latest chan leaderAnswer
}

type leaderAnswer struct {
	url string
	err error
	at  time.Time
}

func newLeaderCache(lookup func(context.Context) (string, error)) *leaderCache {
	c := &leaderCache{lookup: lookup, latest: make(chan leaderAnswer, 1)}
	c.latest <- leaderAnswer{}
	return c
}

// get returns the active relay's URL, or "" if there is none. A nil cache always fails:
// a relay that can have no standby is inactive only while its database is.
func (c *leaderCache) get() (string, error) {
	if c == nil {
		return "", errNoDatabase
	}
	answer := <-c.latest
	if time.Since(answer.at) >= leaderTTL {
		// The answer is shared, so it does not depend on one caller's context.
		ctx, cancel := context.WithTimeout(context.Background(), leaderTimeout)
		answer.url, answer.err = c.lookup(ctx)
		answer.at = time.Now()
		cancel()
	}
	c.latest <- answer
	return answer.url, answer.err
}
