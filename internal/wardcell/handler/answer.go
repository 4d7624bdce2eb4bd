package handler

import (
	"cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/longpoll/pollserver"
	"gaterelay/internal/wardcell"
)

// answerFor puts a closed request in wardcell's terms. Only a decision names anyone.
func answerFor(status approval.Status) wardcell.Answer {
	decision := status.Decision
	if status.State != approval.Decided || decision == nil {
		return wardcell.Refusal(cmp.Or(status.Cause, "the question closed unanswered: "+string(status.State)))
	}
	by := decision.Author()
	switch decision.Outcome {
	case approval.Once:
		return wardcell.Answer{Approved: true, Scope: wardcell.Once, By: by}
	case approval.AlwaysRequest:
		return wardcell.Answer{Approved: true, Scope: wardcell.Always, AppliesTo: wardcell.ThisRequest, By: by}
	case approval.AlwaysHost:
		return wardcell.Answer{Approved: true, Scope: wardcell.Always, AppliesTo: wardcell.WholeHost, By: by}
	}
	return wardcell.Answer{By: by, Reason: pollserver.RefusalReason(decision)}
}
