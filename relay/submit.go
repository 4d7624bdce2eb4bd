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
	fresh, plan, err := r.prepare(s)
	if err != nil {
		return "", err
	}

	journal := r.rt.Journal
	var pending *pendingReceipt
	halted := journal.Change(func(now time.Time) {
		if r.reloads.Load() != reloads { // ApplyPolicy has passed over the open requests without this one
			plan = r.plan(fresh)
		}
		if err = r.admit(fresh, plan, now); err != nil {
			return
		}
		if pending = r.requests.receipts[s.ID]; pending == nil {
			pending = newPendingReceipt()
			pending.release(journal.Latest())
		}
	})
	if err = cmp.Or(halted, err); err != nil {
		return "", err
	}

	stalled, err := r.awaitReceipt(ctx, pending, s.ReceivedAt.Add(DeliveryBudget+storeGrace))
	journal.Conclude(func(now time.Time) {
		if err == nil {
			receipt, err = r.issueReceipt(s.ID)
		} else if stalled && !r.rt.Workers.Halted() {
			r.abandon(s.ID, now)
		}
	})
	return receipt, err
}

// prepare does the work on a submission that needs no lock.
func (r *Relay) prepare(s Submission) (*entry, Plan, error) {
	if err := r.attachGuard(&s.Question); err != nil {
		return nil, Plan{}, err
	}
	question, masked := s.masked()
	e := &entry{Request: Request{
		Question:    question,
		Fingerprint: s.fingerprint(r.cfg.HashKey),
		ReceivedAt:  s.ReceivedAt,
		Secrets:     s.Secrets,
		Status:      Status{State: Open},
	}}
	if masked {
		e.Secrets.Unmasked = new(s.Question)
	}
	plan := r.plan(e)
	e.Subject = e.Describe().Subject
	if e.Secrets.Link = s.Secrets.ReviewURL; e.Secrets.Link == "" || r.cfg.AlwaysOwnPage {
		link, digest := r.cfg.IssueLink(s.ID)
		e.Secrets.Link, e.Secrets.PageDigest = link, &digest
	}
	return e, plan, nil
}

// plan routes a request that is not yet admitted, by the policy now in force.
func (r *Relay) plan(e *entry) Plan {
	plan := r.cfg.Policy.Plan(e.unmasked())
	e.Route, e.PolicyHash, e.Note = plan.Route, plan.PolicyHash, plan.Note
	e.Call = callKey(r.cfg.HashKey, e.unmasked(), plan.Route)
	return plan
}

// admit opens a request, unless it repeats one that is known.
func (r *Relay) admit(e *entry, plan Plan, now time.Time) error {
	if fingerprint, _, known := r.requests.find(e.ID); known {
		if fingerprint != e.Fingerprint {
			return ErrConflict
		}
		return nil
	}
	if !e.ExpiresAt.After(now) {
		return fmt.Errorf("%w: it says %s, and the relay's clock says %s",
			ErrExpired, e.ExpiresAt.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	if err := r.requests.checkRoom(r.cfg.Outbox.HeldText()); err != nil {
		return err
	}
	verdict, standing := r.answerWithoutAsking(e, plan, now)
	if verdict.Rule == "" && standing == nil {
		if err := e.guard().Admit(&e.Question); err != nil {
			return err
		}
		if len(plan.Verdicts) > 0 {
			spent := plan.Verdicts[0]
			e.Note = fmt.Sprintf("Rule %s has reached its limit of %d an hour.", spent.Rule, spent.MaxPerHour)
		}
	}

	e.Seq = r.requests.nextSeq()
	journal := r.rt.Journal
	journal.Provisionally(func() {
		journal.add(&e.Request)
		journal.Audit(&e.Request, Event{Kind: EventReceived, Detail: e.Note})
		for _, shadow := range plan.Shadows {
			journal.Audit(&e.Request, Event{Kind: EventShadowed, Actor: ruleActor(shadow.Rule), Outcome: shadow.Outcome})
		}
	})
	r.open(e, now)
	r.requests.receipts[e.ID].decision = journal.Next()
	if standing != nil {
		r.answerBy(standing, e, now)
	} else if verdict.Rule != "" {
		e.Charged = verdict.Rule
		r.decide(e, Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	r.proceed(e, now)
	return nil
}

// answerWithoutAsking finds what answers a new request, if anything does, and charges a
// rule's cap. A rule that refuses comes first, then a block, a rule that approves, and
// last a grant.
func (r *Relay) answerWithoutAsking(e *entry, plan Plan, now time.Time) (Verdict, *StandingAnswer) {
	verdicts, standing := plan.Verdicts, r.standing.blockOn(e.unmasked(), e.Route, now)
	if standing != nil {
		verdicts = refusing(verdicts)
	} else {
		standing = r.standing.grantFor(&e.Request, plan, now)
	}
	if verdict, found := r.caps.Choose(verdicts, e.ReceivedAt); found {
		return verdict, nil
	}
	return Verdict{}, standing
}

// open puts a new or loaded request among the open ones.
func (r *Relay) open(e *entry, now time.Time) {
	r.requests.add(e)
	e.alarm.Value = func(now time.Time) { r.checkDeadlines(e, now) }
	if e.Admission == Pending {
		r.requests.receipts[e.ID] = newPendingReceipt()
	}
	e.guard().Opened(&e.Request, now)
}

// proceed has a request that is still open shown in chat, and closed in time.
func (r *Relay) proceed(e *entry, now time.Time) {
	if r.checkDeadlines(e, now); e.State == Open {
		r.cfg.Outbox.Update(&e.Request, now)
	}
}
