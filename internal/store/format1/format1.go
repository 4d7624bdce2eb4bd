// Package format1 reads the records of database format 1, for the migration to
// format 2 and for nothing else.
//
// A record is its fields in a fixed order, as varints and length-prefixed bytes,
// with no names. That order was released, so it never changes.
package format1

import (
	"encoding/binary"
	"strings"

	"gaterelay/internal/approval"
)

// Request reads the three plain records of a request. It leaves Seq, Subject and
// Secrets for the caller, and every field that format 1 lacks at zero.
func Request(question, route, status []byte) (r approval.Request, err error) {
	if err = decode(question, &r, questionLayout); err != nil {
		return r, err
	}
	if err = decode(route, &r.Route, routeLayout); err != nil {
		return r, err
	}
	err = decode(status, &r.Status, statusLayout)
	// Only this note tells of an approval that was dropped.
	r.WasAnswered = strings.HasPrefix(r.Note, "An approval was sent")
	return r, err
}

// Secrets reads a request's secrets, once they have been unsealed.
func Secrets(record []byte, s *approval.Secrets) error { return decode(record, s, secretsLayout) }

// Posting reads the record of a chat message.
func Posting(record []byte, p *approval.Posting) error { return decode(record, p, postingLayout) }

// SealContext is what format 1 bound a request's sealed secrets to.
func SealContext(r *approval.Request) []byte {
	return append(binary.AppendVarint(binary.AppendVarint(nil, r.Seq), int64(len(r.ID))), r.ID...)
}

func decode[T any](record []byte, v *T, layout func(*decoder, *T)) error {
	d := decoder{rest: record}
	layout(&d, v)
	return d.finish()
}

func questionLayout(d *decoder, r *approval.Request) {
	text(d, &r.ID)
	text(d, &r.Source)
	text(d, &r.Agent)
	text(d, &r.Run)
	text(d, &r.Tool)
	list(d, &r.Findings, func(d *decoder, f *approval.Finding) {
		text(d, &f.RuleID)
		text(d, &f.Action)
		text(d, &f.Detail)
	})
	text(d, &r.Preview)
	optional(d, &r.Network, func(d *decoder, n *approval.Network) {
		text(d, &n.Host)
		text(d, &n.Domain)
		number(d, &n.Port)
		text(d, &n.Protocol)
		text(d, &n.Method)
		text(d, &n.Path)
		text(d, &n.Zone)
	})
	list(d, &r.Outcomes, text)
	instant(d, &r.ExpiresAt)
	digest(d, r.Fingerprint[:])
	instant(d, &r.ReceivedAt)
}

func statusLayout(d *decoder, s *approval.Status) {
	text(d, &s.State)
	instant(d, &s.ClosedAt)
	instant(d, &s.KeepUntil)
	text(d, &s.Cause)
	text(d, &s.Note)
	list(d, &s.Votes, func(d *decoder, v *approval.Vote) {
		text(d, &v.By)
		text(d, &v.Outcome)
	})
	optional(d, &s.Decision, func(d *decoder, decision *approval.Decision) {
		text(d, &decision.Outcome)
		text(d, &decision.Rule)
		list(d, &decision.Votes, func(d *decoder, v *approval.Vote) {
			text(d, &v.By)
			v.Outcome = decision.Outcome
		})
		text(d, &decision.Reason)
		text(d, &decision.Result)
		text(d, &decision.Cause)
		flag(d, new(bool)) // that its notice was queued, which the stored notice shows
		flag(d, &decision.UnderWay)
	})
	text(d, &s.Charged)
	flagged(d, &s.Admission, approval.Acknowledged)
	flagged(d, &s.Admission, approval.Refused)
	flag(d, new(bool)) // that it fell back, which its stored cards show
	flag(d, &s.Escalated)
	text(d, &s.GuardMemo)
	number(d, &s.Revision)
}

func routeLayout(d *decoder, route **approval.Route) {
	optional(d, route, func(d *decoder, r *approval.Route) {
		text(d, &r.Name)
		list(d, &r.To, targetLayout)
		list(d, &r.Fallback, targetLayout)
		flag(d, &r.Brief)
		number(d, &r.RemindAfter)
		number(d, &r.EscalateAfter)
		list(d, &r.EscalateTo, targetLayout)
		list(d, &r.Approvers, text)
		number(d, &r.Quorum)
	})
}

func targetLayout(d *decoder, t *approval.Target) {
	text(d, &t.Platform)
	text(d, &t.Channel)
	list(d, &t.Mentions, text)
}

func secretsLayout(d *decoder, s *approval.Secrets) {
	text(d, &s.Link)
	var page approval.TokenDigest
	digest(d, page[:])
	if page != (approval.TokenDigest{}) {
		s.PageDigest = &page
	}
	text(d, &s.ReviewURL)
	text(d, &s.DecisionURL)
	text(d, &s.Token)
	var inbound approval.Inbound
	text(d, &inbound.Secret)
	if inbound.Secret != "" {
		s.Inbound = &inbound
	}
}

func postingLayout(d *decoder, p *approval.Posting) {
	number(d, &p.ID)
	text(d, &p.Key)
	text(d, &p.Kind)
	text(d, &p.To.Platform)
	text(d, &p.To.Channel)
	list(d, &p.Members, number)
	list(d, &p.Mentions, text)
	list(d, &p.More, func(d *decoder, t *approval.Tally) {
		text(d, &t.Rule)
		text(d, &t.Outcome)
		text(d, &t.Result)
		number(d, &t.Count)
	})
	flagged(d, &p.Stage, approval.Attempted)
	text(d, &p.Ref.Channel)
	text(d, &p.Ref.ID)
	if p.Ref != (approval.Ref{}) {
		p.Stage = approval.Posted
	}
	instant(d, &p.PostedAt)
	number(d, &p.Shown)
	flag(d, &p.Minimal)
	flagged(d, &p.Stage, approval.Deleted)
	flagged(d, &p.Stage, approval.Frozen)
	number(d, &p.Reminders)
	instant(d, &p.RemindedAt)
}

// flagged reads one of the flags that together have since become a named state.
func flagged[State ~string](d *decoder, state *State, meaning State) {
	var set bool
	flag(d, &set)
	if set {
		*state = meaning
	}
}
