package relay

import (
	"slices"

	"gaterelay/internal/safetext"
)

// masked returns the question without the credentials that the agent's text may hold,
// the request's own secrets included. Only this form is shown, or stored unsealed.
func (s *Submission) masked() (q Question, changed bool) {
	q = s.Question
	var inbound string
	if s.Secrets.Inbound != nil {
		inbound = s.Secrets.Inbound.Secret
	}
	mask := func(texts ...*string) {
		for _, text := range texts {
			masked := safetext.Mask(*text, s.Secrets.Token, inbound)
			*text, changed = masked, changed || masked != *text
		}
	}
	mask(&q.Agent, &q.Run, &q.Tool, &q.Preview)
	for i, f := range s.Findings {
		if mask(&f.RuleID, &f.Action, &f.Detail); f != s.Findings[i] {
			if &q.Findings[0] == &s.Findings[0] {
				q.Findings = slices.Clone(s.Findings)
			}
			q.Findings[i] = f
		}
	}
	if q.Network != nil {
		n := *q.Network
		q.Network = &n
		mask(&n.Host, &n.Domain, &n.Method, &n.Path, &n.Zone)
	}
	return q, changed
}

// unmasked returns an open request's question as the guard sent it.
func (r *Request) unmasked() *Question {
	if r.Secrets.Unmasked != nil {
		return r.Secrets.Unmasked
	}
	return &r.Question
}
