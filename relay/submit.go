package relay

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gaterelay/internal/approval"
)

// Submission is a verified question from a guard.
type Submission struct {
	approval.Question
	Secrets    approval.Secrets // the guard's own; the relay fills in Link and PageDigest
	ReceivedAt time.Time        // when any relay first had it, which starts DeliveryBudget
}

// Submit takes a question, and returns once it is decided by a rule, posted, or
// queued for a working channel; or with an error, within DeliveryBudget. A repeat
// joins the first call's wait, gets the same answer and posts nothing.
func (r *Relay) Submit(ctx context.Context, s Submission) (receipt Receipt, err error) {
	defer func() { r.rt.Observer.Answered(s.Source, receipt, err) }()
	reloads := r.reloads.Load()
	fresh, err := r.prepare(&s)
	if err != nil {
		return "", err
	}
	var pending *pendingReceipt
	halted := r.rt.Journal.Change(func(now time.Time) {
		if r.reloads.Load() != reloads { // ApplyPolicy has passed over the open requests without this one
			r.plan(fresh)
		}
		pending, err = r.admit(fresh, now)
	})
	if halted != nil || err != nil {
		return "", cmp.Or(halted, err)
	}
	return r.awaitReceipt(ctx, s.ID, pending, s.ReceivedAt)
}

// arrival is a question on its way in.
type arrival struct {
	approval.Request
	plan approval.Plan
}

// prepare does the work on a submission that needs no lock.
func (r *Relay) prepare(s *Submission) (*arrival, error) {
	if err := r.attachGuard(&s.Question); err != nil {
		return nil, err
	}
	shown, masked := s.Masked(s.Secrets)
	fresh := &arrival{Request: approval.Request{
		Question: shown, Subject: shown.Describe().Subject, Secrets: s.Secrets, Status: approval.Status{State: approval.Open},
		Fingerprint: r.cfg.HashKey.Fingerprint(&s.Question, s.Secrets), ReceivedAt: s.ReceivedAt,
	}}
	if masked {
		fresh.Secrets.Unmasked = new(s.Question)
	}
	fresh.Examine()
	fresh.Secrets.Link = s.Secrets.ReviewURL
	if fresh.Secrets.Link == "" || r.cfg.AlwaysOwnPage {
		link, digest := r.cfg.IssueLink(s.ID)
		fresh.Secrets.Link, fresh.Secrets.PageDigest = link, &digest
	}
	r.plan(fresh)
	return fresh, nil
}

// plan routes a request that is not yet admitted, by the policy now in force.
func (r *Relay) plan(fresh *arrival) {
	plan := r.cfg.Policy.Plan(fresh.Unmasked())
	fresh.plan, fresh.Route, fresh.PolicyHash, fresh.Note = plan, plan.Route, plan.PolicyHash, plan.Note
	fresh.Call = r.cfg.HashKey.Call(fresh.Unmasked(), plan.Route)
}

// admit opens a request, unless it repeats one that is known. It returns what the guard's
// call must wait for.
func (r *Relay) admit(fresh *arrival, now time.Time) (*pendingReceipt, error) {
	e, plan := &entry{Request: fresh.Request}, fresh.plan
	if _, fingerprint, known := r.requests.find(e.ID); known {
		if fingerprint != fresh.Fingerprint {
			return nil, ErrConflict
		}
		return r.receiptOfRepeat(e.ID), nil
	}
	if !e.ExpiresAt.After(now) {
		return nil, fmt.Errorf("%w: it says %s, and the relay's clock says %s",
			ErrExpired, e.ExpiresAt.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	if err := r.requests.checkRoom(r.cfg.Outbox.HeldText()); err != nil {
		return nil, err
	}
	verdict, standing := r.answerWithoutAsking(fresh, now)
	if verdict.Rule == "" && standing == nil {
		if err := r.guards[e.Source].Admit(&e.Request); err != nil {
			return nil, err
		}
		if len(plan.Verdicts) > 0 {
			spent := plan.Verdicts[0]
			e.Note = fmt.Sprintf("Rule %s has reached its limit of %d an hour.", spent.Rule, spent.MaxPerHour)
		}
	}

	e.Seq = r.requests.nextSeq()

	r.rt.Journal.Provisionally(func() {
		r.rt.Journal.Add(&e.Request)
		r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventReceived, Detail: e.Note})
		for _, shadow := range plan.Shadows {
			r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventShadowed, Actor: approval.RuleActor(shadow.Rule), Outcome: shadow.Outcome})
		}
	})
	r.open(e, now)
	pending := e.receipt
	pending.decision = r.rt.Journal.Next()
	if standing != nil {
		r.answerBy(standing, e, now)
	} else if verdict.Rule != "" {
		e.Charged = verdict.Rule
		r.decide(e, approval.Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	r.proceed(e, now)
	return pending, nil
}

// answerWithoutAsking finds what answers a new request, if anything does, and charges a
// rule's cap. A rule that refuses comes first, then a block, a rule that approves, and
// last a grant.
func (r *Relay) answerWithoutAsking(fresh *arrival, now time.Time) (approval.Verdict, *approval.StandingAnswer) {
	verdicts, standing := fresh.plan.Verdicts, r.standing.blockOn(fresh.Unmasked(), fresh.Route, now)
	if standing != nil {
		verdicts = refusing(verdicts)
	} else {
		standing = r.standing.grantFor(&fresh.Request, fresh.plan, now)
	}
	if verdict, found := r.caps.Choose(verdicts, fresh.ReceivedAt); found {
		return verdict, nil
	}
	return approval.Verdict{}, standing
}

// open puts a new or loaded request among the open ones.
func (r *Relay) open(e *entry, now time.Time) {
	e.guard = r.guards[e.Source]
	e.alarm.Value = func(now time.Time) { r.checkDeadlines(e, now) }
	r.requests.add(e)
	if e.Pending() {
		e.receipt = newPendingReceipt()
	}
	e.guard.Opened(&e.Request, now)
}

// proceed has a request that is still open shown in chat, and closed in time.
func (r *Relay) proceed(e *entry, now time.Time) {
	r.checkDeadlines(e, now)
	if e.Open() {
		r.cfg.Outbox.Update(&e.Request, now)
	}
}
