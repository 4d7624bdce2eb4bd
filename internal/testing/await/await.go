// Package await is how a test on the real clock waits: for the thing itself and never for
// a length of time, and no longer than Limit if it does not come. A test in a synctest
// bubble needs none of this.
package await

import (
	"testing"
	"time"
)

// Limit only ends a test that is stuck, so it allows for a very busy machine.
const Limit = 30 * time.Second

// Poll reports whether a condition came true within Limit. It asks less often as time
// passes, and after an answer that was slow to get, so that waiting takes little CPU.
func Poll(condition func() bool) bool {
	for began := time.Now(); ; {
		asked := time.Now()
		if condition() {
			return true
		}
		if asked.Sub(began) > Limit {
			return false
		}
		time.Sleep(min(time.Millisecond+asked.Sub(began)/10+4*time.Since(asked), 500*time.Millisecond))
	}
}

// Until waits for a condition, and fails the test if it does not come true.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !Poll(condition) {
		t.Fatalf("gave up waiting: %s", what)
	}
}

// Receive waits for a channel to give a value or be closed, and fails the test if it does neither.
func Receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Limit):
		t.Fatalf("gave up waiting: %s", what)
	}
	return value
}
