package relay

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// Submission is a verified question from a guard.
type Submission struct {
	Question
	Secrets    Secrets   // the guard's own; the relay fills in Link and PageDigest
	ReceivedAt time.Time // when any relay first had it, which starts DeliveryBudget
}

// Submit takes a question, and returns once it is decided by a rule, posted, or
// queued for a working channel; or with an error, within DeliveryBudget. A repeat
// joins the first call's wait, gets the same answer and posts nothing.
func (r *Relay) Submit(ctx context.Context, s Submission) (receipt Receipt, err error) {
	defer func() { r.rt.Observer.Answered(s.Source, receipt, err) }()
	reloads := r.reloads.Load()
	var fresh arrival
	if err := r.prepare(&fresh, &s); err != nil {
		return "", err
	}

	journal := r.rt.Journal
	var (
		h       *Held
		pending *pendingReceipt
		slow    <-chan struct{}
	)
	halted := journal.Change(func(now time.Time) {
		if r.reloads.Load() != reloads { // ApplyPolicy has passed over the open requests without this one
			r.plan(&fresh)
		}
		if h, err = r.admit(&fresh, now); err != nil {
			return
		}
		if h != nil {
			pending = h.receipt
		}
		if pending == nil {
			pending = newPendingReceipt()
			pending.release(journal.Latest())
		}
		slow = r.slowReceipts.Next()
	})
	if err = cmp.Or(halted, err); err != nil {
		return "", err
	}

	stalled, err := r.awaitReceipt(ctx, pending, slow, s.ReceivedAt.Add(DeliveryBudget+storeGrace))
	journal.Conclude(func(now time.Time) {
		if err == nil {
			receipt, err = r.issueReceipt(s.ID, h)
		} else if stalled && h != nil && !r.rt.Workers.Halted() {
			r.abandon(h, now)
		}
	})
	return receipt, err
}

// arrival is a question on its way in.
type arrival struct {
	Request
	asked *Question // as the guard sent it
	plan  Plan
	held  *Held // what is kept of it, if it is admitted
}

// prepare does the work on a submission that needs no lock.
func (r *Relay) prepare(fresh *arrival, s *Submission) error {
	if err := r.attachGuard(&s.Question); err != nil {
		return err
	}
	fresh.asked = new(s.Question)
	fresh.Request = Request{Fingerprint: s.fingerprint(r.cfg.HashKey), ReceivedAt: s.ReceivedAt, Secrets: s.Secrets, Status: Status{State: Open}}
	shown := fresh.asked
	if question, masked := s.masked(); masked {
		shown, fresh.Secrets.Unmasked = new(question), fresh.asked
	}
	fresh.Question, fresh.Subject = *shown, shown.Describe().Subject
	if fresh.Secrets.Link = s.Secrets.ReviewURL; fresh.Secrets.Link == "" || r.cfg.AlwaysOwnPage {
		link, digest := r.cfg.IssueLink(s.ID)
		fresh.Secrets.Link, fresh.Secrets.PageDigest = link, &digest
	}
	r.plan(fresh)
	return nil
}

// plan routes a request that is not yet admitted, by the policy now in force.
func (r *Relay) plan(fresh *arrival) {
	plan := r.cfg.Policy.Plan(fresh.asked)
	fresh.plan, fresh.Route, fresh.PolicyHash, fresh.Note = plan, plan.Route, plan.PolicyHash, plan.Note
	fresh.Call = callKey(r.cfg.HashKey, fresh.asked, plan.Route)
	fresh.held = hold(&fresh.Request, r.guards[fresh.Source])
}

// admit opens a request, unless it repeats one that is known. It returns the request, or
// nil for the repeat of a closed one.
func (r *Relay) admit(fresh *arrival, now time.Time) (*Held, error) {
	h, plan := fresh.held, fresh.plan
	if fingerprint, known := r.requests.fingerprint(h.ID()); known {
		if fingerprint != fresh.Fingerprint {
			return nil, ErrConflict
		}
		return r.requests.open[h.ID()], nil
	}
	if !h.ExpiresAt.After(now) {
		return nil, fmt.Errorf("%w: it says %s, and the relay's clock says %s",
			ErrExpired, h.ExpiresAt.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	if err := r.requests.checkRoom(r.cfg.Outbox.HeldText()); err != nil {
		return nil, err
	}
	verdict, standing := r.answerWithoutAsking(fresh, now)
	if verdict.Rule == "" && standing == nil {
		if err := h.guard.Admit(h); err != nil {
			return nil, err
		}
		if len(plan.Verdicts) > 0 {
			spent := plan.Verdicts[0]
			h.Amend(func(s *Status) {
				s.Note = fmt.Sprintf("Rule %s has reached its limit of %d an hour.", spent.Rule, spent.MaxPerHour)
			})
		}
	}

	h.Seq = r.requests.nextSeq()
	journal := r.rt.Journal
	journal.Provisionally(func() {
		journal.add(h)
		journal.Audit(h, Event{Kind: EventReceived, Detail: h.Status().Note})
		for _, shadow := range plan.Shadows {
			journal.Audit(h, Event{Kind: EventShadowed, Actor: ruleActor(shadow.Rule), Outcome: shadow.Outcome})
		}
	})
	r.open(h, now)
	h.receipt.decision = journal.Next()
	if standing != nil {
		r.answerBy(standing, h, now)
	} else if verdict.Rule != "" {
		h.Amend(func(s *Status) { s.Charged = verdict.Rule })
		r.decide(h, Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	r.proceed(h, now)
	return h, nil
}

// answerWithoutAsking finds what answers a new request, if anything does, and charges a
// rule's cap. A rule that refuses comes first, then a block, a rule that approves, and
// last a grant.
func (r *Relay) answerWithoutAsking(fresh *arrival, now time.Time) (Verdict, *StandingAnswer) {
	verdicts, standing := fresh.plan.Verdicts, r.standing.blockOn(fresh.asked, fresh.Route, now)
	if standing != nil {
		verdicts = refusing(verdicts)
	} else {
		standing = r.standing.grantFor(&fresh.Request, fresh.plan, now)
	}
	if verdict, found := r.caps.Choose(verdicts, fresh.ReceivedAt); found {
		return verdict, nil
	}
	return Verdict{}, standing
}

// open puts a new or loaded request among the open ones.
func (r *Relay) open(h *Held, now time.Time) {
	r.requests.add(h)
	if h.Pending() {
		h.receipt = newPendingReceipt()
	}
	h.guard.Opened(h, now)
}

// proceed has a request that is still open shown in chat, and closed in time.
func (r *Relay) proceed(h *Held, now time.Time) {
	if r.enforceDeadlines(h, now); h.Open() {
		r.cfg.Outbox.Update(h, now)
	}
	if !h.due.Queued() {
		r.awaitDeadline(h)
	}
}
