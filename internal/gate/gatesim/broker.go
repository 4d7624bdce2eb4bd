package gatesim

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/review"
	"gaterelay/relay/gateguard"
)

// The ways in which nobody answers. Gate then denies, by on_approval_timeout.
var (
	ErrFull        = errors.New("too many approvals are pending")
	ErrUndelivered = errors.New("the webhook was not delivered")
	ErrTimeout     = errors.New("nobody answered within the approval timeout")
)

// Ticket is a tool call that a policy escalated.
type Ticket struct {
	Tool     string
	Agent    string
	Run      string
	Findings []approval.Finding
	Preview  string
}

// Verdict is how an escalation ended.
type Verdict struct {
	ID        string
	Outcome   approval.Outcome // what the agent heard: Deny when nobody answered
	Answered  bool             // the outcome was posted, and is not the timeout policy's
	DecidedBy string           // the decision's X-Relay-Decided-By header
	Delivery
}

// Approval is one escalation, whose agent waits until a decision is posted, the approval
// timeout passes or the run is abandoned. Whichever comes first also retires the link.
type Approval struct {
	ID string
	Delivery

	gate     *Gate
	question approval.Question // as the page shows it
	digest   approval.TokenDigest
	timeout  *time.Timer

	done      chan struct{} // closed once the fields below are set
	outcome   approval.Outcome
	decidedBy string
	err       error
}

// Escalate asks, and waits as the agent would. The error says why nobody
// answered; the verdict is filled in either way.
func (g *Gate) Escalate(ctx context.Context, t Ticket) (Verdict, error) {
	raised, _, _ := g.Raise(ctx, t) // Wait returns its error too
	return raised.Wait(ctx)
}

// Raise is the first half of Escalate: it returns when the webhook is delivered
// or has failed. The Approval is never nil. Only the payload holds the token.
func (g *Gate) Raise(ctx context.Context, t Ticket) (*Approval, Payload, error) {
	var id [16]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	token, digest := review.NewToken()
	expires := time.Now().Add(g.cfg.TokenLifetime)
	a := &Approval{ID: hex.EncodeToString(id[:]), gate: g, digest: digest, done: make(chan struct{})}
	a.question = pageQuestion(t, expires)
	payload := g.payload(a.ID, token, t, expires)

	if !g.register(a) {
		a.err = ErrFull
		close(a.done)
		return a, payload, ErrFull
	}
	var err error
	a.Delivery, err = g.deliver(ctx, payload.JSON())
	if err != nil {
		// Gate's broker throws, so even a decision that came meanwhile is lost.
		a.finish("", "", err)
		a.outcome, a.decidedBy, a.err = "", "", err
	}
	return a, payload, err
}

// Wait blocks until the run goes on. If ctx ends first, the run is abandoned and its link dies.
func (a *Approval) Wait(ctx context.Context) (Verdict, error) {
	select {
	case <-a.done:
	case <-ctx.Done():
		a.finish("", "", ctx.Err())
	}
	if a.err != nil {
		return Verdict{ID: a.ID, Outcome: approval.Deny, Delivery: a.Delivery}, a.err
	}
	return Verdict{ID: a.ID, Outcome: a.outcome, Answered: true, DecidedBy: a.decidedBy, Delivery: a.Delivery}, nil
}

// register starts the approval timeout. It reports false if too many are pending.
func (g *Gate) register(a *Approval) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.pending) >= g.cfg.MaxPending {
		return false
	}
	g.pending[a.ID] = a
	a.timeout = time.AfterFunc(g.cfg.ApprovalTimeout, func() { a.finish("", "", ErrTimeout) })
	return true
}

// finish ends the wait and uses up the token. Only its first call counts, and reports true.
func (a *Approval) finish(outcome approval.Outcome, decidedBy string, err error) bool {
	a.gate.mu.Lock()
	defer a.gate.mu.Unlock()
	if a.gate.pending[a.ID] != a {
		return false
	}
	delete(a.gate.pending, a.ID)
	a.timeout.Stop()
	a.outcome, a.decidedBy, a.err = outcome, decidedBy, err
	close(a.done)
	return true
}

// pageQuestion masks each value and flattens it to one capped line, as Gate's page does.
func pageQuestion(t Ticket, expires time.Time) approval.Question {
	const maxLine = 400
	line := func(s string) string {
		flat := []rune(strings.NewReplacer("\r\n", " ", "\n", " ").Replace(arguments.Mask(s)))
		if len(flat) > maxLine {
			return string(flat[:maxLine]) + "…"
		}
		return string(flat)
	}
	q := approval.Question{
		Source: approval.SourceGate, Guard: gateguard.Presenter{}, Tool: line(t.Tool), Agent: line(t.Agent), Run: line(t.Run),
		Preview: line(t.Preview), Outcomes: outcomes, ExpiresAt: expires,
	}
	for _, f := range t.Findings {
		q.Findings = append(q.Findings, approval.Finding{RuleID: line(f.RuleID), Action: line(f.Action), Detail: line(f.Detail)})
	}
	return q
}
