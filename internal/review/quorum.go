package review

import (
	"fmt"
	"slices"
	"strings"

	"gaterelay/internal/approval"
)

// quorum is the progress of a request that several people must approve.
type quorum struct {
	Needed int
	Votes  []castVote
	Others []string // who can still approve, besides the visitor
	Scopes bool     // the approvers have several ways to allow to choose from
}

type castVote struct{ By, Choice, Note string }

// quorumOf is nil where one person decides, and once the votes have led to a decision.
func quorumOf(r *approval.Request, visitor approval.Person) *quorum {
	if r.Route == nil || r.Route.Quorum < 2 || r.Decision != nil {
		return nil
	}
	q := &quorum{Needed: r.Route.Quorum, Others: otherApprovers(r, visitor)}
	for _, vote := range r.Votes {
		cast := castVote{By: vote.By, Choice: labelOf(r.Profile(), vote.Outcome), Note: vote.Note}
		if vote.Grant != "" {
			cast.Choice += ", with a grant for " + grantSpans[vote.Grant]
		}
		q.Votes = append(q.Votes, cast)
	}
	q.Scopes = len(slices.DeleteFunc(slices.Clone(r.Outcomes), func(o approval.Outcome) bool { return !o.Allows() })) > 1
	return q
}

var grantSpans = map[approval.Span]string{approval.SpanRun: "this run", approval.SpanQuarter: "up to 15 minutes", approval.SpanHour: "up to an hour"}

// otherApprovers lists who can still approve, besides the visitor.
func otherApprovers(r *approval.Request, visitor approval.Person) (others []string) {
	counted := append(slices.Clone(r.Votes), visitor.Vote(""))
	for _, approver := range r.Authority().Approvers {
		if approver == approval.OwnerWord {
			approver = r.Route.Owner
		} else if approver == r.Route.Owner {
			continue
		}
		if approver == "" || slices.ContainsFunc(counted, func(v approval.Vote) bool { return approver == v.By || approver == v.Subject }) {
			continue
		}
		if approval.IsGroup(approver) {
			approver = "anyone else in the group " + strings.TrimPrefix(approver, approval.GroupPrefix)
		}
		others = append(others, approver)
	}
	return others
}

func progress(r *approval.Request) string {
	return fmt.Sprintf("%d of %d approvals so far; the agent goes on only once all are given.", len(r.Votes), r.Route.Quorum)
}
