package relay

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// vote authorises a ballot and counts it. If a decision is then on its way to the guard,
// it returns the attempt for which the person should wait.
func (r *Relay) vote(h *Held, b Ballot, now time.Time) (*attempt, error) {
	// An earlier request of the same press may have covered it, or it has expired and is
	// open only for a decision that is on its way.
	if !h.Open() || !h.ExpiresAt.After(now) {
		return nil, r.voteLate(new(h.Request()), b)
	}
	if err := r.authorise(h, b.Person, b.Outcome, now); err != nil {
		return nil, err
	}
	if err := r.checkOffered(h, b); err != nil {
		return nil, err
	}
	var err error
	if b.Outcome.Allows() {
		err = r.approve(h, b, now)
	} else {
		err = r.refuse(h, b, now)
	}
	switch {
	case err != nil || !h.underWay():
		return nil, err
	case h.Status().Objection != nil:
		return joinAttempt(&h.visited().objectionAttempt), nil
	}
	return joinAttempt(&h.visited().attempt), nil
}

// checkOffered accepts only what the request's page offers this person.
func (r *Relay) checkOffered(h *Held, b Ballot) error {
	lasting := b.Grant != "" || b.Block != ""
	switch {
	case !h.offers(b.Outcome), lasting && !h.Route.Names(b.Person):
		return ErrNotOffered
	case b.Grant != "" && !b.Outcome.Allows(), b.Block != "" && b.Outcome.Allows():
		return ErrNotOffered
	case b.Grant != "":
		offers, whyNone := r.grantOffers(new(h.Request()))
		if _, offered := findOffer(offers, b.Grant); !offered {
			return fmt.Errorf("%w. %s", ErrNotOffered, whyNone)
		}
	case b.Block != "":
		if _, offered := findOffer(blockOffers, b.Block); !offered {
			return ErrNotOffered
		}
		if !r.standing.mayBlock(b.Person, h) {
			return fmt.Errorf("%w. The policy no longer names you as an approver, so you can refuse but not block", ErrNotOffered)
		}
	}
	return nil
}

func (r *Relay) approve(h *Held, b Ballot, now time.Time) error {
	switch {
	case h.Decision() != nil:
		return r.repeat(h, b, now)
	case h.hasVoteOf(b.Person):
		return ErrAlreadyVoted
	}
	vote := b.Person.Vote(b.Outcome)
	vote.Grant, vote.Note = b.Grant, b.Reason
	votes := append(slices.Clip(h.Status().Votes), vote)
	if h.Route.Quorum > 1 {
		progress := fmt.Sprintf("%d of %d", len(votes), h.Route.Quorum)
		if vote.Note != "" {
			progress += ": " + vote.Note
		}
		r.rt.Journal.Audit(h, Event{Kind: EventVoted, Actor: vote.By, Outcome: b.Outcome, Detail: progress})
	}
	if len(votes) < h.Route.Quorum {
		h.Amend(func(s *Status) { s.Votes = votes })
		r.revise(h, now)
		return nil
	}

	var notes []string
	for _, v := range votes {
		if v.Note != "" {
			notes = append(notes, v.Note)
		}
	}
	// The last vote is not kept, so that it can be cast again if the guard does not take it.
	r.decide(h, decisionOf(votes, strings.Join(notes, "\n")), now)
	return nil
}

// refuse needs no quorum, and wins over an approval that the guard has not yet taken.
func (r *Relay) refuse(h *Held, b Ballot, now time.Time) error {
	fresh := h.canBeRefused()
	if !fresh {
		if err := r.repeat(h, b, now); err != nil {
			return err
		}
	}
	// The block comes first, so that the refusal's card and page can tell of it.
	if b.Block != "" && h.Status().Made == nil {
		r.makeBlock(h, b, now)
		r.revise(h, now)
	}
	if fresh {
		r.decide(h, decisionOf([]Vote{b.Person.Vote(b.Outcome)}, b.Reason), now)
	}
	return nil
}

// repeat takes a ballot for a request that already has its answer. Only the same outcome
// is accepted, and it changes nothing, but that its author hurries a retry.
func (r *Relay) repeat(h *Held, b Ballot, now time.Time) error {
	current := h.Decision()
	if h.Status().Objection != nil {
		current = h.Status().Objection
	}
	if !current.agreesWith(b) || h.Status().Made != nil && !h.status.hasBlockOf(b) {
		r.recordLate(new(h.Request()), b)
		return ErrDeciding
	}
	if !h.underWay() && current.MadeBy(b.Person) {
		h.guard.Deliver(h, now)
	}
	return nil
}

// voteLate takes a ballot for a closed request.
func (r *Relay) voteLate(closed *Request, b Ballot) error {
	if !closed.Route.mayDecide(b.Person) {
		return ErrClosed
	}
	if closed.State == Decided && closed.Decision.agreesWith(b) && closed.hasBlockOf(b) {
		return nil
	}
	r.recordLate(closed, b)
	return ErrClosed
}

// hasBlockOf reports whether the block that a ballot asks for, if any, was made on this
// request. Another person's is not the same: it holds on their routes, for their time.
func (s *Status) hasBlockOf(b Ballot) bool {
	made := s.Made
	return b.Block == "" || made != nil && made.Kind == Block && made.Votes[0].CastBy(b.Person) &&
		made.Until.Sub(made.MadeAt).Round(time.Minute) == spanLengths[b.Block]
}

// agreesWith reports whether a ballot repeats the decision, or one of the votes behind it.
func (d *Decision) agreesWith(b Ballot) bool {
	return d.Outcome == b.Outcome && b.Grant == "" ||
		slices.ContainsFunc(d.Votes, func(v Vote) bool { return v.Outcome == b.Outcome && v.Grant == b.Grant && v.CastBy(b.Person) })
}

// lateChoice is a choice that did not count, and is already in the audit log.
type lateChoice struct {
	request int64
	by      string
	outcome Outcome
}

// recordLate audits a choice that came too late, since it shows what somebody wanted.
// The same choice is recorded once until the next sweep, however often it is pressed.
func (r *Relay) recordLate(request *Request, b Ballot) {
	choice := lateChoice{request.Seq, b.Person.Name(), b.Outcome}
	if request.Offers(b.Outcome) && !r.lateAudited[choice] {
		r.lateAudited[choice] = true
		r.rt.Journal.auditSeq(request.Seq, lateEvent(choice.by, b.Outcome, b.Reason))
	}
}

func lateEvent(by string, outcome Outcome, reason string) Event {
	event := Event{Kind: EventTooLate, Actor: by, Outcome: outcome, Detail: "it did not count"}
	if reason != "" {
		event.Detail += ": " + reason
	}
	return event
}

func (h *Held) hasVoteOf(p Person) bool {
	return slices.ContainsFunc(h.Status().Votes, func(v Vote) bool { return v.CastBy(p) })
}

// decisionOf allows the narrowest scope that any of the votes chose.
func decisionOf(votes []Vote, reason string) Decision {
	d := Decision{Outcome: votes[0].Outcome, Votes: votes, Reason: reason}
	for _, v := range votes {
		if slices.Index(allowing, v.Outcome) < slices.Index(allowing, d.Outcome) {
			d.Outcome = v.Outcome
		}
	}
	return d
}
