package approval

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Fingerprint tells a repeat of a request from another request with the same ID.
type Fingerprint = [16]byte

// CallKey is equal for requests whose source, agent, route, tool, findings, preview,
// directory and destination are equal as the guard sent them. It is a keyed hash, so it
// gives away nothing that masking hid. The zero value is unknown.
//
// Requests with one key may share a ping. To ask whether they are the same call, use
// Request.Sameness.
type CallKey [16]byte

// Sameness is equal for requests that are the same call, and for no others. Whatever
// groups requests by call does so by this.
type Sameness struct {
	call  CallKey
	alone int64 // the Seq of a request that is the same as no other
	id    string
}

// Sameness returns the request's own, unless its call is known and was seen whole.
func (r *Request) Sameness() Sameness {
	if r.Call == (CallKey{}) || !r.SeenWhole {
		return Sameness{alone: r.Seq, id: r.ID}
	}
	return Sameness{call: r.Call}
}

// Examine sets SeenWhole, for a request that has just arrived or been loaded. Masking can
// hide a doubt, and shows up the imitation of a mask, so both forms of the question count.
func (r *Request) Examine() {
	r.SeenWhole = r.Warnings() == 0 && (r.Secrets.Unmasked == nil || r.Secrets.Unmasked.Warnings() == 0)
}

// SameCall reports whether two requests are known to be the same call.
func (r *Request) SameCall(other *Request) bool {
	return r.Call == other.Call && r.Sameness() == Sameness{call: r.Call} && r.Call != CallKey{}
}

// HashKey is the secret under which texts are hashed, so that someone with only the
// database cannot test guesses at what masking hid. The hashes are stored: a change to one
// would turn repeats into conflicts, and end grants, across an upgrade. Every question given
// to these methods is unmasked.
type HashKey []byte

// Fingerprint covers what the guard said, and not how it was spelled on the wire.
func (k HashKey) Fingerprint(q *Question, s Secrets) Fingerprint {
	content := appendTexts(nil, string(q.Source), q.Agent, q.Run, q.Tool, q.hashedPreview(), s.ReviewURL, s.DecisionURL, s.Token)
	content = appendDetails(content, q)
	if !q.Profile().WaitsForRelay { // the relay's own deadline differs in a repeat
		content = binary.AppendVarint(content, q.ExpiresAt.UnixMicro())
	}
	for _, o := range q.Outcomes {
		content = appendTexts(content, string(o))
	}
	return k.Keyed(digest(content))
}

// Keyed turns a plain hash, which is what database format 1 stored, into a Fingerprint.
func (k HashKey) Keyed(plain [16]byte) Fingerprint {
	return digest(append(k.with("fingerprint"), plain[:]...))
}

// ID tells which key made a hash, and gives away nothing of it.
func (k HashKey) ID() CallKey { return digest(k.with("key")) }

// Call returns the key of a question's call on a route.
func (k HashKey) Call(q *Question, route *Route) CallKey {
	return digest(appendDetails(k.with("call", string(q.Source), q.Agent, route.Name, q.Tool, q.hashedPreview()), q))
}

// Agent returns the key of a question's agent.
func (k HashKey) Agent(q *Question) CallKey {
	return digest(k.with("agent", string(q.Source), q.Agent))
}

// Run returns the key of a question's run.
func (k HashKey) Run(q *Question) CallKey {
	return digest(k.with("run", string(q.Source), q.Agent, q.Run))
}

// with starts the content of a hash. Only half of each is kept, so a secret prefix is as
// good as an HMAC.
func (k HashKey) with(texts ...string) []byte { return appendTexts(slices.Clone(k), texts...) }

// hashedPreview puts the keys of the door's arguments in order, since a language or a model may
// write one call's in any. Gate's previews were hashed as sent before there was a door.
func (q *Question) hashedPreview() string {
	if q.Source != SourceAsk {
		return q.Preview
	}
	ordered := jsontext.Value(q.Preview)
	_ = ordered.Format(jsontext.ReorderRawObjects(true)) // what is not JSON is left as it is
	return string(ordered)
}

func appendDetails(content []byte, q *Question) []byte {
	content = appendTexts(content, strconv.Itoa(len(q.Findings)))
	for _, f := range q.Findings {
		content = appendTexts(content, f.RuleID, f.Action, f.Detail)
	}
	if n := q.Network; n != nil {
		content = appendTexts(content, n.Host, strconv.Itoa(n.Port), n.Protocol, n.Method, n.Path, n.Zone)
	}
	if q.Directory != "" {
		content = appendTexts(content, q.Directory)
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
