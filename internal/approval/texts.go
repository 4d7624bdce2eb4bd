package approval

import (
	"slices"

	"gaterelay/internal/arguments"
)

// Texts yields every text of the question that the agent may have written. Masking and
// the limits on size go by it, so a new field belongs here.
func (q *Question) Texts(yield func(text *string) bool) {
	texts := []*string{&q.Agent, &q.Run, &q.Tool, &q.Preview, &q.Directory, &q.Purpose}
	for i := range q.Findings {
		f := &q.Findings[i]
		texts = append(texts, &f.RuleID, &f.Action, &f.Detail)
	}
	if n := q.Network; n != nil {
		texts = append(texts, &n.Host, &n.Domain, &n.Method, &n.Path, &n.Zone)
	}
	for _, text := range texts {
		if !yield(text) {
			return
		}
	}
}

// Masked returns the question without the credentials that the agent's text may hold,
// the request's own secrets included. Only this form is shown, or stored unsealed.
func (q *Question) Masked(own Secrets) (masked Question, changed bool) {
	masked = *q
	masked.Findings = slices.Clone(q.Findings)
	if q.Network != nil {
		masked.Network = new(*q.Network)
	}
	var inbound string
	if own.Inbound != nil {
		inbound = own.Inbound.Secret
	}
	for text := range masked.Texts {
		safe := arguments.Mask(*text, own.Token, inbound)
		*text, changed = safe, changed || safe != *text
	}
	return masked, changed
}
