package relay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
)

// vote authorises a ballot and counts it. If a decision is then on its way to the guard,
// it returns the attempt for which the person should wait.
func (r *Relay) vote(e *entry, b Ballot, now time.Time) (*attempt, error) {
	// An earlier request of the same press may have covered it, or it has expired and is
	// open only for a decision that is on its way.
	if !e.Open() || !e.ExpiresAt.After(now) {
		return nil, r.voteLate(&e.Request, b)
	}
	if err := r.authorise(e, b.Person, b.Outcome, now); err != nil {
		return nil, err
	}
	if err := r.checkOffered(e, b); err != nil {
		return nil, err
	}
	var err error
	if b.Outcome.Allows() {
		err = r.approve(e, b, now)
	} else {
		err = r.refuse(e, b, now)
	}
	switch {
	case err != nil || !e.underWay():
		return nil, err
	case e.Objection != nil:
		return joinAttempt(&e.objectionAttempt), nil
	}
	return joinAttempt(&e.attempt), nil
}

func (b Ballot) vote(now time.Time) approval.Vote {
	vote := b.Person.Vote(b.Outcome)
	vote.At, vote.Calls = now, b.calls
	return vote
}

// checkOffered accepts only what the request's page offers this person.
func (r *Relay) checkOffered(e *entry, b Ballot) error {
	lasting := b.Grant != "" || b.Block != ""
	switch {
	case !e.Offers(b.Outcome), lasting && !e.Route.Names(b.Person):
		return ErrNotOffered
	case b.Grant != "" && !b.Outcome.Allows(), b.Block != "" && b.Outcome.Allows():
		return ErrNotOffered
	case b.Grant != "":
		offers, whyNone := r.grantOffers(e)
		if _, offered := findOffer(offers, b.Grant); !offered {
			return fmt.Errorf("%w. %s", ErrNotOffered, whyNone)
		}
	case b.Block != "":
		if _, offered := findOffer(blockOffers, b.Block); !offered {
			return ErrNotOffered
		}
		if !r.standing.mayBlock(b.Person, e) {
			return fmt.Errorf("%w. The policy no longer names you as an approver, so you can refuse but not block", ErrNotOffered)
		}
	}
	return nil
}

func (r *Relay) approve(e *entry, b Ballot, now time.Time) error {
	switch {
	case e.Decision != nil:
		return r.repeat(e, b, now)
	case e.HasVoteOf(b.Person):
		return ErrAlreadyVoted
	}
	vote := b.vote(now)
	vote.Grant, vote.Note, vote.Groups = b.Grant, b.Reason, e.Authority().GroupsOf(b.Person)
	votes := append(slices.Clip(e.Votes), vote)
	if e.Route.Quorum > 1 {
		progress := fmt.Sprintf("%d of %d", len(votes), e.Route.Quorum)
		if vote.Note != "" {
			progress += ": " + vote.Note
		}
		r.rt.Journal.Audit(e.Seq, approval.Event{Kind: approval.EventVoted, Actor: vote.By, Outcome: b.Outcome, Detail: progress, Calls: b.calls})
	}
	if len(votes) < e.Route.Quorum {
		e.Votes = votes
		r.revise(e, now)
		return nil
	}

	var notes []string
	for _, v := range votes {
		if v.Note != "" {
			notes = append(notes, v.Note)
		}
	}
	// The last vote is not kept, so that it can be cast again if the guard does not take it.
	r.decide(e, approval.DecisionOf(votes, strings.Join(notes, "\n")), now)
	return nil
}

// refuse needs no quorum, and wins over an approval that the guard has not yet taken.
func (r *Relay) refuse(e *entry, b Ballot, now time.Time) error {
	fresh := e.canBeRefused()
	if !fresh {
		if err := r.repeat(e, b, now); err != nil {
			return err
		}
	}
	// The block comes first, so that the refusal's card and page can tell of it.
	if b.Block != "" && e.Made == nil {
		r.makeBlock(e, b, now)
		r.revise(e, now)
	}
	if fresh {
		r.decide(e, approval.DecisionOf([]approval.Vote{b.vote(now)}, b.Reason), now)
	}
	return nil
}

// repeat takes a ballot for a request that already has its answer. Only the same outcome
// is accepted, and it changes nothing, but that its author hurries a retry.
func (r *Relay) repeat(e *entry, b Ballot, now time.Time) error {
	current := e.Decision
	if e.Objection != nil {
		current = e.Objection
	}
	if !agreesWith(current, b) || e.Made != nil && !hasBlockOf(&e.Status, b) {
		r.recordLate(&e.Request, b)
		return ErrDeciding
	}
	if !e.underWay() && current.MadeBy(b.Person) {
		r.send(e, now)
	}
	return nil
}

// voteLate takes a ballot for a closed request.
func (r *Relay) voteLate(closed *approval.Request, b Ballot) error {
	if !closed.Authority().MayDecide(b.Person) {
		return ErrClosed
	}
	if closed.State == approval.Decided && agreesWith(closed.Decision, b) && hasBlockOf(&closed.Status, b) {
		return nil
	}
	r.recordLate(closed, b)
	return ErrClosed
}

// hasBlockOf reports whether the block that a ballot asks for, if any, was made on this
// request. Another person's is not the same: it holds on their routes, for their time.
func hasBlockOf(s *approval.Status, b Ballot) bool {
	made := s.Made
	return b.Block == "" || made != nil && made.Kind == approval.Block && made.Votes[0].CastBy(b.Person) &&
		made.Until.Sub(made.MadeAt).Round(time.Minute) == b.Block.Length()
}

// agreesWith reports whether a ballot repeats the decision, or one of the votes behind it.
func agreesWith(d *approval.Decision, b Ballot) bool {
	return d.Outcome == b.Outcome && b.Grant == "" ||
		slices.ContainsFunc(d.Votes, func(v approval.Vote) bool { return v.Outcome == b.Outcome && v.Grant == b.Grant && v.CastBy(b.Person) })
}

// lateChoice is a choice that did not count, and is already in the audit log.
type lateChoice struct {
	request int64
	by      string
	outcome approval.Outcome
}

// recordLate audits a choice that came too late, since it shows what somebody wanted.
// The same choice is recorded once until the next sweep, however often it is pressed.
func (r *Relay) recordLate(request *approval.Request, b Ballot) {
	choice := lateChoice{request.Seq, b.Person.Name(), b.Outcome}
	if request.Offers(b.Outcome) && !r.lateAudited[choice] {
		r.lateAudited[choice] = true
		r.rt.Journal.Audit(request.Seq, lateEvent(choice.by, b.Outcome, b.Reason))
	}
}

func lateEvent(by string, outcome approval.Outcome, reason string) approval.Event {
	event := approval.Event{Kind: approval.EventTooLate, Actor: by, Outcome: outcome, Detail: "it did not count"}
	if reason != "" {
		event.Detail += ": " + reason
	}
	return event
}
