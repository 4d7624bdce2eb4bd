package store

import (
	"context"
	"math"

	"gaterelay/relay"
)

const (
	// forever is the keep_until of an open request.
	forever = math.MaxInt64
	// scratchSize holds the records of a busy commit. A larger one allocates.
	scratchSize = 64 << 10
)

// Commit implements relay.Store. Cancelling the context does not interrupt it.
func (s *Session) Commit(_ context.Context, b *relay.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scratch == nil {
		s.scratch = make([]byte, 0, scratchSize)
	}
	c := &codec{buf: s.scratch}
	steps := make([]step, 0, 2*len(b.Added)+2*len(b.Changed)+len(b.Postings)+len(b.Finished)+len(b.Events))

	for i := range b.Added {
		r := &b.Added[i]
		steps = append(steps,
			do(`INSERT INTO relay_requests (seq, id, source, agent, subject, state, closed_at, keep_until, status)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				r.Seq, []byte(r.ID), string(r.Source), []byte(r.Agent), []byte(subject(r)),
				string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), encode(c, statusLayout, &r.Status)),
			do(`INSERT INTO relay_questions (seq, question, route, secrets) VALUES (?, ?, ?, ?)`,
				r.Seq, encode(c, questionLayout, r), encode(c, routeLayout, &r.Route), s.sealSecrets(c, r)))
	}
	for i := range b.Changed {
		r := &b.Changed[i]
		steps = append(steps, do(`UPDATE relay_requests SET state = ?, closed_at = ?, keep_until = ?, status = ? WHERE seq = ?`,
			string(r.State), r.ClosedAt.UnixMicro(), keepUntil(r), encode(c, statusLayout, &r.Status), r.Seq))
		if r.State != relay.Open {
			steps = append(steps, do(`UPDATE relay_questions SET secrets = NULL WHERE seq = ? AND secrets IS NOT NULL`, r.Seq))
		}
	}
	for i := range b.Postings {
		p := &b.Postings[i]
		steps = append(steps, do(`INSERT INTO relay_postings (id, posting) VALUES (?, ?)
			ON CONFLICT (id) DO UPDATE SET posting = excluded.posting`, p.ID, encode(c, postingLayout, p)))
		if s.posted != nil {
			addMembers(s.posted, p)
		}
	}
	for _, id := range b.Finished {
		steps = append(steps, do(`DELETE FROM relay_postings WHERE id = ?`, id))
	}
	for _, e := range b.Events {
		steps = append(steps, do(`INSERT INTO relay_events (request, at, kind, actor, outcome, detail) VALUES (?, ?, ?, ?, ?, ?)`,
			e.Request, e.At.UnixMicro(), string(e.Kind), []byte(e.Actor), []byte(e.Outcome), []byte(e.Detail)))
	}
	return s.transact(steps, b.Provisional)
}

// sealSecrets returns nil, which is stored as NULL, for a closed request.
func (s *Session) sealSecrets(c *codec, r *relay.Request) []byte {
	if r.State != relay.Open {
		return nil
	}
	plain := encode(c, secretsLayout, &r.Secrets)
	defer clear(plain)
	return s.db.box.Seal(plain, encode(c, bindingLayout, r))
}

func subject(r *relay.Request) string {
	if r.Network != nil {
		return r.Network.Host
	}
	return r.Tool
}

func keepUntil(r *relay.Request) int64 {
	if r.State == relay.Open {
		return forever
	}
	return r.KeepUntil.UnixMicro()
}

func addMembers(set map[int64]bool, p *relay.Posting) {
	for _, seq := range p.Members {
		set[seq] = true
	}
}
