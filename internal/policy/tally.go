package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"gaterelay/relay"
)

const (
	// maxTallies is how many different calls are counted at a time.
	maxTallies = 20_000
	// maxCallBytes is the most text that is kept of one call. A longer one gets no rule.
	maxCallBytes = 2 << 10
)

// digest stands for a call, however long its text is.
type digest [sha256.Size]byte

// tally is what became of the requests that asked about one call. Here a call is what a
// rule can tell apart: its findings' details, its run and its route make no difference.
type tally struct {
	call    *relay.Question // only the fields that a rule would name; nil if they are too long
	summary string          // stands in for a call that is nil
	family  digest          // see familyOf
	first   int             // its place in the history, which breaks ties

	asked     int    // the requests that no rule, grant or block answered
	answered  int    // those on which the guard took a person's decision
	unknown   int    // those that were decided where the relay could not see
	answer    string // the word of Verdicts for the latest of the answered
	disagreed bool   // the answered were not all answered that way
	// formerApprovers is set if a request went to a route that may have named its
	// approvers, and that the present policy does not have.
	formerApprovers bool
}

// tallies counts calls in bounded memory. When it is full it forgets the rarer half, so
// a count may be too low but never too high, and a frequent call keeps its place.
type tallies struct {
	byCall map[digest]*tally
	forgot bool
	seen   int
}

// of returns the tally of a question's call, which may be new.
func (ts *tallies) of(q *relay.Question, family digest) *tally {
	ts.seen++
	fields := callFields(q)
	key := digestOf(fields...)
	if t := ts.byCall[key]; t != nil {
		return t
	}
	if len(ts.byCall) >= maxTallies {
		ts.forgetRarest()
	}
	t := &tally{family: family, first: ts.seen}
	size := 0
	for _, field := range fields {
		size += len(field) + 16 // with its header, or thousands of empty findings would be free
	}
	if size <= maxCallBytes {
		t.call = bareCall(q)
	} else {
		t.summary = describeCall(q)
	}
	ts.byCall[key] = t
	return t
}

func (ts *tallies) forgetRarest() {
	counts := make([]int, 0, len(ts.byCall))
	for _, t := range ts.byCall {
		counts = append(counts, t.asked)
	}
	slices.Sort(counts)
	median := counts[len(counts)/2]
	maps.DeleteFunc(ts.byCall, func(_ digest, t *tally) bool { return t.asked <= median })
	ts.forgot = true
}

// ranked returns the calls that were asked about at least that often, the most frequent first.
func (ts *tallies) ranked(least int) []*tally {
	frequent := slices.DeleteFunc(slices.Collect(maps.Values(ts.byCall)), func(t *tally) bool { return t.asked < least })
	slices.SortFunc(frequent, func(a, b *tally) int { return cmp.Or(cmp.Compare(b.asked, a.asked), cmp.Compare(a.first, b.first)) })
	return frequent
}

// callFields lists all of a question that a suggested rule names.
func callFields(q *relay.Question) []string {
	if n := q.Network; n != nil {
		return []string{string(q.Source), q.Agent, n.Host, strconv.Itoa(n.Port), n.Protocol, n.Method, n.Path, n.Zone}
	}
	return append([]string{string(q.Source), q.Agent, q.Tool, q.Preview}, findingIDs(q)...)
}

// bareCall copies those fields and the outcomes, so that the rest of the request can be freed.
func bareCall(q *relay.Question) *relay.Question {
	call := &relay.Question{Source: q.Source, Agent: q.Agent, Tool: q.Tool, Preview: q.Preview, Network: q.Network, Outcomes: q.Outcomes}
	for _, id := range findingIDs(q) {
		call.Findings = append(call.Findings, relay.Finding{RuleID: id})
	}
	return call
}

// familyOf returns the same digest for all the calls that a rule for one of them might match. A
// rule cannot demand exactly one set of findings or the lack of a zone, and one that
// refuses takes the widest reading of a preview or a path.
func familyOf(q *relay.Question) digest {
	n := q.Network
	if n == nil {
		return digestOf(q.Agent, q.Tool, singleSpaced(q.Preview))
	}
	decoded := n.Path
	for range maxDecodings + 1 {
		decoded = percentDecode(decoded)
	}
	return digestOf(q.Agent, n.Host, strconv.Itoa(n.Port), n.Protocol, strings.ToUpper(n.Method), strings.ToLower(path.Clean(plainSegments(decoded))))
}

func digestOf(fields ...string) digest {
	text := make([]byte, 0, 512)
	for _, field := range fields {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	return sha256.Sum256(text)
}

// digestSet is a Bloom filter of 4 MiB. It never forgets a digest. With a million in it,
// it claims to hold about 1 in 6,000 of the others as well.
type digestSet [1 << 19]uint64

// bit gives one of the four places that stand for a digest, from eight of its bytes.
func (s *digestSet) bit(part []byte) (word *uint64, mask uint64) {
	place := binary.LittleEndian.Uint64(part)
	return &s[place/64%uint64(len(s))], 1 << (place % 64)
}

func (s *digestSet) add(d digest) {
	for part := range slices.Chunk(d[:], 8) {
		word, mask := s.bit(part)
		*word |= mask
	}
}

func (s *digestSet) mayHold(d digest) bool {
	for part := range slices.Chunk(d[:], 8) {
		if word, mask := s.bit(part); *word&mask == 0 {
			return false
		}
	}
	return true
}
