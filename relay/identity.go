package relay

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
)

// Fingerprint tells a repeat of a request from another request with the same ID.
type Fingerprint = [16]byte

// CallKey is equal for requests that are the same call: their source, agent, route,
// tool, findings, preview and destination are equal as the guard sent them. It is a
// keyed hash, so it gives away nothing that masking hid. The zero value is unknown:
// use Request.SameCall to compare.
type CallKey [16]byte

// SameCall reports whether two requests are known to be the same call.
func (r *Request) SameCall(other *Request) bool { return r.Call.sameAs(other.Call) }

func (k CallKey) sameAs(other CallKey) bool { return k == other && k != CallKey{} }

// fingerprint covers what the guard said, and not how it was spelled on the wire. It is
// stored, so a change here would turn repeats into conflicts across an upgrade.
func (s *Submission) fingerprint(key []byte) Fingerprint {
	content := appendTexts(make([]byte, 0, 1024),
		string(s.Source), s.Agent, s.Run, s.Tool, s.Preview, s.Secrets.ReviewURL, s.Secrets.DecisionURL, s.Secrets.Token)
	content = appendDetails(content, &s.Question)
	if !s.Profile().WaitsForRelay { // the relay's own deadline differs in a repeat
		content = binary.AppendVarint(content, s.ExpiresAt.UnixMicro())
	}
	for _, o := range s.Outcomes {
		content = appendTexts(content, string(o))
	}
	return keyedFingerprint(key, digest(content))
}

// keyedFingerprint keeps someone with only the database from testing guesses at what
// masking hid. Database format 1 stored the plain hash, which is keyed when it is loaded.
func keyedFingerprint(key []byte, plain Fingerprint) Fingerprint {
	return digest(append(appendTexts(append(make([]byte, 0, 128), key...), "fingerprint"), plain[:]...))
}

// keyID tells which key made a hash, and gives away nothing of it.
func keyID(key []byte) CallKey { return digest(appendTexts(slices.Clip(key), "key")) }

// callKey hashes an unmasked question. Only half of the hash is kept, so a secret
// prefix is as good as an HMAC.
func callKey(key []byte, q *Question, route *Route) CallKey {
	content := appendTexts(append(make([]byte, 0, 1024), key...), "call", string(q.Source), q.Agent, route.Name, q.Tool, q.Preview)
	return digest(appendDetails(content, q))
}

// agentKey and runKey hash an unmasked question's agent, and its run.
func agentKey(key []byte, q *Question) CallKey {
	return digest(appendTexts(slices.Clone(key), "agent", string(q.Source), q.Agent))
}

func runKey(key []byte, q *Question) CallKey {
	return digest(appendTexts(slices.Clone(key), "run", string(q.Source), q.Agent, q.Run))
}

func appendDetails(content []byte, q *Question) []byte {
	content = appendTexts(content, strconv.Itoa(len(q.Findings)))
	for _, f := range q.Findings {
		content = appendTexts(content, f.RuleID, f.Action, f.Detail)
	}
	if n := q.Network; n != nil {
		content = appendTexts(content, n.Host, strconv.Itoa(n.Port), n.Protocol, n.Method, n.Path, n.Zone)
	}
	return content
}

// appendTexts puts each text after its length, so that no two lists give the same bytes.
func appendTexts(content []byte, texts ...string) []byte {
	for _, text := range texts {
		content = append(binary.AppendUvarint(content, uint64(len(text))), text...)
	}
	return content
}

func digest(content []byte) [16]byte {
	sum := sha256.Sum256(content)
	return [16]byte(sum[:])
}
