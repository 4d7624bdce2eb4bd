package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gaterelay/internal/approval"
)

// Submission is a verified question from a guard.
type Submission struct {
	approval.Question
	Secrets    approval.Secrets // the guard's own; the relay fills in Link and PageDigest
	ReceivedAt time.Time        // when any relay first had it, which starts DeliveryBudget
	// NamedByAgent is set if the agent chose the ID, and so may bring it again long after the
	// request has left memory.
	NamedByAgent bool
}

// Submit takes a question, and returns once it is decided by a rule, posted, or
// queued for a working channel; or with an error, within DeliveryBudget. A repeat
// joins the first call's wait, gets the same answer and posts nothing.
func (r *Relay) Submit(ctx context.Context, s Submission) (receipt Receipt, err error) {
	defer func() { r.rt.Observer.Answered(s.Source, receipt, err) }()
	e, err := r.prepare(&s)
	if err != nil {
		return "", err
	}
	if s.NamedByAgent {
		// The store comes first: whatever closes after this look is still in memory for admit.
		if old, err := r.lastClosed(ctx, s.ID); err == nil {
			return receiptOfOldRepeat(old, e)
		} else if !errors.Is(err, ErrNotFound) {
			return "", err
		}
	}
	var pending *pendingReceipt
	for pending == nil { // again if the policy was reloaded while its rules ran
		e.planning = r.plan(e.Unmasked(), e.ReceivedAt)
		halted := r.rt.Journal.Change(func(now time.Time) {
			if !r.outdated(e) {
				pending, err = r.admit(e, now)
			}
		})
		if halted != nil || err != nil {
			return "", cmp.Or(halted, err)
		}
	}
	return r.awaitReceipt(ctx, s.ID, pending, s.ReceivedAt)
}

// prepare does the work on a submission that needs no lock.
func (r *Relay) prepare(s *Submission) (*entry, error) {
	if err := r.attachGuard(&s.Question); err != nil {
		return nil, err
	}
	shown, masked := s.Masked(s.Secrets)
	e := &entry{Request: approval.Request{
		Question: shown, Subject: shown.Describe().Subject, Secrets: s.Secrets, Status: approval.Status{State: approval.Open},
		Fingerprint: r.cfg.HashKey.Fingerprint(&s.Question, s.Secrets), ReceivedAt: s.ReceivedAt,
	}}
	if masked {
		e.Secrets.Unmasked = new(s.Question)
	}
	e.Examine()
	e.Secrets.Link = s.Secrets.ReviewURL
	if e.Secrets.Link == "" || r.cfg.AlwaysOwnPage {
		link, digest := r.cfg.IssueLink(s.ID)
		e.Secrets.Link, e.Secrets.PageDigest = link, &digest
	}
	return e, nil
}

// admit opens a request, unless it repeats one that is known. It returns what the guard's
// call must wait for.
func (r *Relay) admit(e *entry, now time.Time) (*pendingReceipt, error) {
	plan := e.plan
	e.Route, e.Call, e.PolicyHash, e.Note = plan.Route, e.plannedCall, plan.PolicyHash, plan.Note
	if _, fingerprint, known := r.requests.find(e.ID); known {
		if fingerprint != e.Fingerprint {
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
	verdict, standing := r.answerWithoutAsking(e, now)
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
	switch {
	case standing != nil:
		r.answerBy(standing, e, now)
	case verdict.Rule != "":
		e.Charged = verdict.Rule
		r.decide(e, approval.Decision{Outcome: verdict.Outcome, Rule: verdict.Rule}, now)
	}
	r.proceed(e, now)
	return pending, nil
}

// answerWithoutAsking finds what answers a new request, if anything does, and charges a
// rule's cap. A rule that refuses comes first, then a block, a rule that approves, and
// last a grant.
func (r *Relay) answerWithoutAsking(e *entry, now time.Time) (approval.Verdict, *approval.StandingAnswer) {
	verdicts, standing := e.plan.Verdicts, r.standing.blockOn(e.Unmasked(), e.Route, now)
	if standing != nil {
		verdicts = refusing(verdicts)
	} else {
		standing = r.standing.grantFor(e, now)
	}
	if verdict, found := r.caps.Choose(verdicts, e.ReceivedAt); found {
		return verdict, nil
	}
	return approval.Verdict{}, standing
}

// open puts a new or loaded request among the open ones.
func (r *Relay) open(e *entry, now time.Time) {
	e.guard = r.guards[e.Source]
	r.noteAgent(&e.Question, e.Unmasked())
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
