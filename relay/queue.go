package relay

import (
	"container/heap"
	"time"
)

// slot is a value's place in a queue. It is embedded in its owner, so queueing
// allocates nothing and the owner can leave from anywhere in the queue.
type slot[T any] struct {
	value T
	at    time.Time
	turn  uint64 // keeps equal times in order of arrival
	queue *queue[T]
	index int
}

func (s *slot[T]) queued() bool { return s.queue != nil }

func (s *slot[T]) leave() {
	if s.queued() {
		heap.Remove(s.queue, s.index)
	}
}

// queue yields its values earliest first. Its exported methods are for container/heap.
type queue[T any] struct {
	slots []*slot[T]
	turns uint64
}

// put adds a slot, or moves it from wherever it is.
func (q *queue[T]) put(s *slot[T], at time.Time) {
	s.leave()
	q.turns++
	s.at, s.turn = at, q.turns
	heap.Push(q, s)
}

// first returns the earliest slot, or nil.
func (q *queue[T]) first() *slot[T] {
	if len(q.slots) == 0 {
		return nil
	}
	return q.slots[0]
}

// earliest returns the time of the first slot, or never.
func (q *queue[T]) earliest() time.Time {
	if s := q.first(); s != nil {
		return s.at
	}
	return never
}

// orElse returns this queue if its first slot is due, and otherwise the other.
func (q *queue[T]) orElse(other *queue[T], now time.Time) *queue[T] {
	if q.earliest().After(now) {
		return other
	}
	return q
}

// take removes and returns the first value. The queue must not be empty.
func (q *queue[T]) take() T {
	s := q.first()
	s.leave()
	return s.value
}

func (q *queue[T]) Len() int { return len(q.slots) }

func (q *queue[T]) Less(i, j int) bool {
	a, b := q.slots[i], q.slots[j]
	if order := a.at.Compare(b.at); order != 0 {
		return order < 0
	}
	return a.turn < b.turn
}

func (q *queue[T]) Swap(i, j int) {
	q.slots[i], q.slots[j] = q.slots[j], q.slots[i]
	q.slots[i].index, q.slots[j].index = i, j
}

func (q *queue[T]) Push(x any) {
	s := x.(*slot[T])
	s.queue, s.index = q, len(q.slots)
	q.slots = append(q.slots, s)
}

func (q *queue[T]) Pop() any {
	last := len(q.slots) - 1
	s := q.slots[last]
	q.slots[last], s.queue = nil, nil
	q.slots = q.slots[:last]
	return s
}
