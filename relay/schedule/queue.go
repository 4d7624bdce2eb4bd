// Package schedule holds the engine's tools for time: a queue ordered by time, alarms
// that share one timer, rate limits, and the goroutines that a stop waits for.
//
// Nothing here takes a lock. The engine uses all of it under the journal's.
package schedule

import (
	"container/heap"
	"time"
)

// Slot is a value's place in a Queue. Its owner embeds it, so queueing allocates
// nothing and the owner can leave from anywhere in the queue.
type Slot[T any] struct {
	Value T
	at    time.Time
	rank  time.Duration // from the queue's origin until at
	queue *Queue[T]
	turn  uint32 // keeps equal times in order of arrival
	index int32
}

// At is the time with which the slot was last put in a queue.
func (s *Slot[T]) At() time.Time { return s.at }

// Queued reports whether the slot is in a queue.
func (s *Slot[T]) Queued() bool { return s.queue != nil }

// Leave takes the slot out of its queue, if it is in one.
func (s *Slot[T]) Leave() {
	if s.Queued() {
		heap.Remove(&s.queue.slots, int(s.index))
		s.queue = nil
	}
}

// Queue yields its values earliest first. The zero value is an empty queue.
//
// It may hold both kinds of time (see time.go), so it ranks them by their distance from
// the origin, and ranks them anew after a step. Only Put and Earliest do
// that, so Take always removes what First has just shown.
type Queue[T any] struct {
	slots  slotHeap[T]
	turns  uint32
	origin *time.Time
}

// Put adds a slot, or moves it here from wherever it is.
func (q *Queue[T]) Put(s *Slot[T], at time.Time) {
	s.Leave()
	q.followClock()
	q.turns++
	s.at, s.rank, s.turn, s.queue = at, at.Sub(*q.origin), q.turns, q
	heap.Push(&q.slots, s)
}

// followClock restores the order if the system clock has been stepped.
func (q *Queue[T]) followClock() {
	latest := origin.Load()
	if q.origin == latest {
		return
	}
	q.origin = latest
	for _, s := range q.slots {
		s.rank = s.at.Sub(*latest)
	}
	heap.Init(&q.slots)
}

// Len is the number of values in the queue.
func (q *Queue[T]) Len() int { return len(q.slots) }

// First returns the earliest value. The queue must not be empty.
func (q *Queue[T]) First() T { return q.slots[0].Value }

// Take removes and returns the earliest value. The queue must not be empty.
func (q *Queue[T]) Take() T {
	s := q.slots[0]
	s.Leave()
	return s.Value
}

// Earliest returns the time of the first value, or Never for an empty queue.
func (q *Queue[T]) Earliest() time.Time {
	if len(q.slots) == 0 {
		return Never
	}
	q.followClock()
	return q.slots[0].at
}

// OrElse returns this queue if its first value is due, and otherwise the other.
func (q *Queue[T]) OrElse(other *Queue[T], now time.Time) *Queue[T] {
	if q.Earliest().After(now) {
		return other
	}
	return q
}

// Values returns a copy of the queue's values, in no particular order.
func (q *Queue[T]) Values() []T {
	values := make([]T, len(q.slots))
	for i, s := range q.slots {
		values[i] = s.Value
	}
	return values
}

// slotHeap implements heap.Interface.
type slotHeap[T any] []*Slot[T]

func (h slotHeap[T]) Len() int { return len(h) }

func (h slotHeap[T]) Less(i, j int) bool {
	if h[i].rank != h[j].rank {
		return h[i].rank < h[j].rank
	}
	return int32(h[i].turn-h[j].turn) < 0 // right even after the count wraps
}

func (h slotHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = int32(i), int32(j)
}

func (h *slotHeap[T]) Push(x any) {
	s := x.(*Slot[T])
	s.index = int32(len(*h))
	*h = append(*h, s)
}

func (h *slotHeap[T]) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return s
}
