package schedule

import (
	"context"
	"sync"
	"time"
)

// Workers are the goroutines of one engine. They stop in two steps: after Halt nothing
// new begins, while calls under way get a grace period, so that their results can
// still be recorded.
type Workers struct {
	// Running ends at Halt.
	Running context.Context
	// Calls ends when the grace period of Wait is over. Use it for a call whose result matters.
	Calls context.Context
	// Halt may be called at any time, and more than once.
	Halt context.CancelFunc

	abortCalls context.CancelFunc
	group      sync.WaitGroup
}

// NewWorkers returns a running group with no goroutines yet.
func NewWorkers() *Workers {
	w := &Workers{}
	w.Running, w.Halt = context.WithCancel(context.Background())
	w.Calls, w.abortCalls = context.WithCancel(context.Background())
	return w
}

// Halted reports whether Halt has been called.
func (w *Workers) Halted() bool { return w.Running.Err() != nil }

// Go runs work in a goroutine that Wait waits for. After Halt it does nothing.
func (w *Workers) Go(work func()) {
	if !w.Halted() {
		w.group.Go(work)
	}
}

// Wait returns when every goroutine has ended. Call it after Halt, without the lock.
func (w *Workers) Wait(grace time.Duration) {
	defer w.abortCalls()
	defer time.AfterFunc(grace, w.abortCalls).Stop()
	w.group.Wait()
}

// Wakeup tells one goroutine to look for work. Signals that it has not yet seen merge
// into one. Unlike the rest of the package, it needs no lock.
type Wakeup chan struct{}

// NewWakeup returns a Wakeup with no signal pending.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Signal never blocks.
func (w Wakeup) Signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// IsClosed reports whether a channel that is only ever closed has been.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
