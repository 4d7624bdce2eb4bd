package schedule

import "time"

// Beat lets any number of goroutines wait a short while on one timer, which runs only
// while somebody may be waiting.
type Beat struct {
	Every time.Duration
	next  chan struct{}
}

// Next returns a channel that is closed after Every at the latest. The caller may wait on it
// after it has let go of the lock.
func (b *Beat) Next() <-chan struct{} {
	select {
	case <-b.next:
		b.next = nil
	default:
	}
	if b.next == nil {
		next := make(chan struct{})
		b.next = next
		time.AfterFunc(b.Every, func() { close(next) })
	}
	return b.next
}
