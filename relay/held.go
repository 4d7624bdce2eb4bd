package relay

import (
	"slices"
	"strconv"
	"time"

	"gaterelay/relay/schedule"
)

// Held is a request as the engine holds it, from its arrival until no message shows it any
// more. It stays at one address, and changes only under the journal's lock.
//
// Tens of thousands may be open, so it is compact: its texts are packed, and its Status is
// shared while nothing unusual has happened to it. Request returns the plain form.
type Held struct {
	Seq        int64
	Route      *Route
	Call       CallKey
	ReceivedAt time.Time
	ExpiresAt  time.Time

	guard    Guard
	patience time.Duration // from ReceivedAt until GivesUpAt; zero if there is none
	text     packed        // see pack
	outcomes []Outcome
	inbound  *Inbound
	extras   *extras // never modified; requests that have none share noExtras
	status   *Status // never modified; see Amend

	// These serve the Relay while the request is open.
	due     schedule.Slot[*Held] // in Relay.deadlines
	receipt *pendingReceipt      // until its guard has heard of it
}

// extras are what many requests have no use for.
type extras struct {
	network    *Network
	pageDigest *TokenDigest
	unmasked   *Question
	visitors   *visitors // nil for the many that nobody has come to; see visited
}

var noExtras = &extras{}

// hold returns the compact form of a request.
func hold(r *Request, guard Guard) *Held {
	h := &Held{Seq: r.Seq, Route: r.Route, Call: r.Call, ReceivedAt: r.ReceivedAt, ExpiresAt: r.ExpiresAt, guard: guard, outcomes: r.Outcomes}
	if !r.GivesUpAt.IsZero() {
		h.patience = r.GivesUpAt.Sub(r.ReceivedAt)
	}
	h.due.Value = h
	h.pack(r)
	return h
}

// pack takes the request's texts, Secrets and Status. It keeps nothing of those that it held before.
func (h *Held) pack(r *Request) {
	var room [1024]byte
	s := &r.Secrets
	text := packer(room[:0]).
		add(r.Agent, r.Run, s.ReviewURL).addRepeated(r.ID, s.Link, s.DecisionURL, s.Token).
		add(strconv.Itoa(len(r.Findings)), r.PolicyHash, string(r.Fingerprint[:]), r.Tool).addRepeated(r.Subject)
	for _, f := range r.Findings {
		text = text.addRepeated(f.RuleID, f.Action).add(f.Detail)
	}
	h.text, h.inbound, h.status, h.extras = packed(text.add(r.Preview)), s.Inbound, share(r.Status), noExtras
	if more := (extras{r.Network, s.PageDigest, s.Unmasked, nil}); more != *noExtras {
		h.extras = new(more)
	}
}

// The places of some texts in a Held's list.
const (
	agentAt = iota
	runAt
	reviewURLAt
	idAt
	findingsAt = idAt + 4
)

// Request returns the request as it stands.
func (h *Held) Request() Request {
	r := Request{Seq: h.Seq, Call: h.Call, ReceivedAt: h.ReceivedAt, Route: h.Route, Status: *h.status}
	r.Source, r.Guard, r.Outcomes, r.Network = h.Profile().Source, h.guard, h.outcomes, h.extras.network
	r.ExpiresAt, r.GivesUpAt = h.ExpiresAt, h.givesUpAt()
	s := &r.Secrets
	s.Inbound, s.PageDigest, s.Unmasked = h.inbound, h.extras.pageDigest, h.extras.unmasked

	text := unpacker{list: h.text}
	r.Agent, r.Run, s.ReviewURL = text.next(), text.next(), text.next()
	r.ID, s.Link, s.DecisionURL, s.Token = text.next(), text.next(), text.next(), text.next()
	findings, _ := strconv.Atoi(text.next())
	r.PolicyHash = text.next()
	copy(r.Fingerprint[:], text.next())
	r.Tool, r.Subject = text.next(), text.next()
	if findings > 0 {
		r.Findings = make([]Finding, findings)
	}
	for i := range r.Findings {
		r.Findings[i] = Finding{RuleID: text.next(), Action: text.next(), Detail: text.next()}
	}
	r.Preview = text.next()
	return r
}

// questionAlone returns the question in memory that holds none of the request's Secrets.
func (h *Held) questionAlone() Question {
	r := h.Request()
	r.Secrets = Secrets{}
	return hold(&r, h.guard).Request().Question
}

// ID is the question's, without the cost of Request. Like every text that comes from a
// Held, it is part of one string with the request's links, so clone it to keep it past the close.
func (h *Held) ID() string { return h.text.nth(idAt) }

// Agent is the question's.
func (h *Held) Agent() string { return h.text.nth(agentAt) }

// Run is the question's.
func (h *Held) Run() string { return h.text.nth(runAt) }

// ReviewURL is that in the Secrets.
func (h *Held) ReviewURL() string { return h.text.nth(reviewURLAt) }

// Profile is what holds for every question of the request's guard.
func (h *Held) Profile() *Profile { return h.guard.Profile() }

func (h *Held) offers(o Outcome) bool { return slices.Contains(h.outcomes, o) }

// Deadline is the question's.
func (h *Held) Deadline() time.Time { return deadline(h.ExpiresAt, h.givesUpAt()) }

func (h *Held) givesUpAt() (at time.Time) {
	if h.patience != 0 {
		at = h.ReceivedAt.Add(h.patience)
	}
	return at
}

// TextSize estimates the bytes that the request's text takes in memory. It counts the room
// that its findings need in a Request, since that may be far more.
func (h *Held) TextSize() int {
	findings, _ := strconv.Atoi(h.text.nth(findingsAt))
	size := len(h.text) + findings*findingSize
	if unmasked := h.extras.unmasked; unmasked != nil {
		size += unmasked.TextSize()
	}
	return size
}
