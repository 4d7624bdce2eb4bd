package handler

import (
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/ask"
	"gaterelay/relay"
)

// keyStandIn takes the place of the caller's key wherever its call holds that, so that the key is
// not stored even sealed. It has a key's shape, so the engine masks it as it would any key.
const keyStandIn = "relay_ask_THE2AGENTS3OWN4KEY5WAS6HRE"

// minMaskedKey leaves alone a key that somebody made by hand, and so short that a call could
// hold it by chance. Masking it would hide part of that call.
const minMaskedKey = 8

// submission converts a decoded question.
func (c caller) submission(asked ask.Question, receivedAt time.Time) relay.Submission {
	q := newQuestion(c.agent, asked)
	q.ID, q.ExpiresAt = c.requestID(asked.ID), receivedAt.Add(asked.Timeout)
	for text := range q.Texts {
		if len(c.key) >= minMaskedKey && text != &q.Agent {
			*text = strings.ReplaceAll(*text, c.key, keyStandIn)
		}
	}
	return relay.Submission{Question: q, Secrets: approval.Secrets{KeyHash: &c.keyHash}, ReceivedAt: receivedAt}
}

func newQuestion(agent string, asked ask.Question) approval.Question {
	outcomes := []approval.Outcome{approval.Approve, approval.Deny}
	if asked.CanStop {
		outcomes = append(outcomes, approval.StopRun)
	}
	return approval.Question{
		Source: approval.SourceAsk, Agent: agent, Run: asked.Run,
		Tool: asked.Tool, Preview: string(asked.Arguments), Directory: asked.Directory, Purpose: asked.Purpose,
		Outcomes: outcomes, Lease: asked.Lease,
	}
}

// TrialQuestion returns the question that an agent would ask with the body of a POST, in order to
// try a policy on it. It has no id or deadline, which only a real one has.
func TrialQuestion(agent string, body []byte) (approval.Question, error) {
	asked, err := decode(body)
	return newQuestion(agent, asked), err
}
