package handler

import (
	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/internal/longpoll/pollserver"
)

// answerFor puts a request's status in the door's terms. Only a decision names anyone.
func answerFor(id string, status approval.Status) ask.Answer {
	switch d := status.Decision; {
	case status.Open():
		return ask.Answer{ID: id, State: ask.Waiting}
	case status.State == approval.Withdrawn:
		return ask.Answer{ID: id, State: ask.Withdrawn, Reason: status.Cause}
	case status.State != approval.Decided || d == nil:
		return ask.Answer{ID: id, State: ask.Expired, Reason: status.Cause}
	case d.Outcome.Allows():
		return ask.Answer{ID: id, State: ask.Approved, By: d.Author()}
	case d.Outcome == approval.StopRun:
		return ask.Answer{ID: id, State: ask.Stopped, By: d.Author(), Reason: pollserver.RefusalReason(d)}
	default:
		return ask.Answer{ID: id, State: ask.Denied, By: d.Author(), Reason: pollserver.RefusalReason(d)}
	}
}
