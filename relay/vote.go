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
		return nil, r.voteLate(&e.Request, b, now)
	}
	if err := r.authorise(e, b.Person, b.Outcome, now); err != nil {
		return nil, err
	}
	if err := r.checkOffered(e, b); err != nil {
		return nil, err
	}
	// The block comes first, so that the refusal's card can tell of it.
	if err := r.blockWith(b, &e.Request, e, now); err != nil {
		return nil, err
	}
	var err error
	switch {
	case b.Outcome.Allows() && e.Decision == nil:
		err = r.approve(e, b, now)
	case !b.Outcome.Allows() && e.canBeRefused(): // that needs no quorum, and wins over an approval that is not yet taken
		r.decide(e, approval.DecisionOf([]approval.Vote{b.vote(now)}, b.Reason), now)
	default:
		err = r.repeat(e, b, now)
	}
	if err != nil {
		return nil, err
	}
	return e.joinLatest(), nil
}

// joinLatest returns the attempt whose end tells of the request's latest decision, or nil if none is under way.
func (e *entry) joinLatest() *attempt {
	switch {
	case !e.Open() || !e.underWay():
		return nil
	case e.Objection != nil:
		return joinAttempt(&e.objectionAttempt)
	}
	return joinAttempt(&e.attempt)
}

func (b Ballot) vote(now time.Time) approval.Vote {
	vote := b.Person.Vote(b.Outcome)
	vote.Calls, vote.At = b.calls, now
	return vote
}

func (r *Relay) approve(e *entry, b Ballot, now time.Time) error {
	if e.HasVoteOf(b.Person) {
		return ErrAlreadyVoted
	}
	vote := b.vote(now)
	vote.Grant, vote.Note, vote.Groups = b.Grant, b.Reason, e.Authority().GroupsOf(b.Person)
	vote.Owner = e.Route.Owner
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

// repeat takes a ballot for a request that already has its answer. Only the same outcome
// is accepted, and it changes nothing, but that its author hurries a retry.
func (r *Relay) repeat(e *entry, b Ballot, now time.Time) error {
	current := e.Decision
	if e.Objection != nil {
		current = e.Objection
	}
	r.recordLate(&e.Request, b)
	if !agreesWith(current, b) {
		return ErrDeciding
	}
	if !e.underWay() && current.MadeBy(b.Person) {
		r.send(e, now)
	}
	return nil
}

// voteLate takes a ballot for a request that has closed or expired.
func (r *Relay) voteLate(closed *approval.Request, b Ballot, now time.Time) error {
	if !closed.Authority().MayDecide(b.Person) {
		return ErrClosed
	}
	r.recordLate(closed, b)
	if r.blockWith(b, closed, nil, now) != nil || closed.State != approval.Decided || !agreesWith(closed.Decision, b) {
		return ErrClosed
	}
	return nil
}

// lateChoice is a choice that did not count, and is already in the audit log.
type lateChoice struct {
	request int64
	by      string
	outcome approval.Outcome
}

// recordLate audits a choice that added nothing to a request, since it shows what somebody wanted.
// It leaves out a repeat of the person's own vote, and bare agreement. The same choice is recorded
// once until the next sweep, however often it is pressed.
func (r *Relay) recordLate(request *approval.Request, b Ballot) {
	repeats := slices.ContainsFunc(ownVotes(request, b.Person), func(v approval.Vote) bool { return v.Outcome == b.Outcome && v.Grant == b.Grant })
	if fate := fateOf(request, b); (repeats || fate == Agrees || fate == Stands) && holdsReason(request, b) {
		return
	}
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
