package relay

import (
	"time"

	"gaterelay/internal/approval"
)

// Outbox puts requests before people and keeps what it has posted true. The package
// relay/outbox implements it. An Outbox serves one Relay, which calls these methods
// under the journal's lock.
type Outbox interface {
	// Start carries on with the stored messages, whose members are among the requests.
	Start(rt Runtime, events OutboxEvents, postings []approval.Posting, requests map[int64]*approval.Request, now time.Time)
	// Update makes chat agree with a request that is new or has changed. It is not
	// called again once it has found the request closed.
	Update(r *approval.Request, now time.Time)
	// Correct gives a closed request a new Status in the messages that can still be edited.
	Correct(r *approval.Request, now time.Time)
	// AnnounceDecision queues a quiet notice of a request's automatic decision.
	AnnounceDecision(r *approval.Request, now time.Time)
	// AnnounceBlock queues the news of a new block. Origin is the request on which it was made, or nil.
	AnnounceBlock(news approval.BlockNews, to []approval.Destination, origin *approval.Request, now time.Time)
	// HasShown reports whether an open request has had a card.
	HasShown(r *approval.Request) bool
	// WillShow reports whether an open request only waits its turn in a working channel.
	WillShow(r *approval.Request, now time.Time) bool
	// Trouble says why no channel has shown an open request.
	Trouble(r *approval.Request) string
	// HeldText estimates the bytes of closed requests that are kept in memory, because a
	// message that shows them may still need an edit.
	HeldText() int
	// Flush prepares for a stop: from now on only rate limits hold a post or an edit back.
	Flush()
	// Idle reports whether no working channel has a post or an edit that is worth a wait.
	Idle(now time.Time) bool
	// Load counts the waiting work by platform: requests without a card, and messages
	// that need an edit.
	Load() (backlog, stale map[string]int)
}

// OutboxEvents is all that the outbox tells of an open request, and the one thing that
// it asks. The journal's lock is held.
type OutboxEvents interface {
	// Queued means that its card only waits its turn in a working channel.
	Queued(r *approval.Request, now time.Time)
	// Shown means that its first card is in chat.
	Shown(r *approval.Request, now time.Time)
	// Refused means that all of its channels refuse the card for good.
	Refused(r *approval.Request, now time.Time)
	// StillWaiting reports whether its agent is known to be waiting, for a reminder to say.
	StillWaiting(r *approval.Request) bool
}

// outboxEvents is the Relay as its outbox sees it.
type outboxEvents struct{ relay *Relay }

func (o outboxEvents) Queued(r *approval.Request, now time.Time) {
	o.relay.acknowledge(o.relay.entryOf(r), now)
}

func (o outboxEvents) Shown(r *approval.Request, now time.Time) {
	o.relay.rt.Observer.Shown(r.Profile().Source, now.Sub(r.ReceivedAt))
	o.relay.acknowledge(o.relay.entryOf(r), now)
}

// Refused closes only a request whose guard still waits. After an acknowledgement
// the relay keeps trying, in case somebody fixes the channel.
func (o outboxEvents) Refused(r *approval.Request, now time.Time) {
	if r.Pending() {
		r.Admission = approval.Refused
		o.relay.close(o.relay.entryOf(r), approval.Undelivered, o.relay.cfg.Outbox.Trouble(r), now)
	}
}

func (o outboxEvents) StillWaiting(r *approval.Request) bool {
	return o.relay.guards[r.Source].StillWaiting(r)
}
