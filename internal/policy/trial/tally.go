package trial

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/policy"
	"gaterelay/internal/wording"
)

// maxCallBytes is the most text that is kept of one call. A longer one gets no rule.
const maxCallBytes = 2 << 10

// digest stands for a call, however long its text is.
type digest [sha256.Size]byte

// tally is what became of the requests that asked about one call. Here a call is what a
// rule can tell apart: its findings' details, its run and its route make no difference.
type tally struct {
	// call holds only the fields that a rule would name, and summary stands in if they are
	// too long. Both are set only for a call that is frequent enough to be listed.
	call    *approval.Question
	summary string
	family  family
	first   int // its place in the history, which breaks ties

	asked     int    // the requests that no rule, grant or block answered
	answered  int    // those on which the guard took a person's decision
	unknown   int    // those that were decided where the relay could not see
	answer    string // the word of Verdicts for the latest of the answered
	disagreed bool   // the answered were not all answered that way
}

// keep notes the text of the tally's call.
func (t *tally) keep(q *approval.Question) {
	size := 0
	for _, field := range callFields(q) {
		size += len(field)
	}
	if size <= maxCallBytes {
		t.call = bareCall(q)
	} else {
		t.summary = describeCall(q)
	}
}

// bareCall copies those fields and the outcomes, so that the rest of the request can be freed.
func bareCall(q *approval.Question) *approval.Question {
	call := &approval.Question{Source: q.Source, Agent: q.Agent, Tool: q.Tool, Preview: q.Preview, Network: q.Network, Outcomes: q.Outcomes}
	for _, id := range policy.FindingIDs(q) {
		call.Findings = append(call.Findings, approval.Finding{RuleID: id})
	}
	return call
}

func digestOf(fields ...string) digest {
	text := make([]byte, 0, 512)
	for _, field := range fields {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	return sha256.Sum256(text)
}

func (t *tally) describe() string {
	if t.call == nil {
		return t.summary
	}
	return describeCall(t.call)
}

// counts words what became of the call's requests.
func (t *tally) counts() string {
	answers := map[string]string{policy.Approve: "approved", policy.Deny: "denied", policy.StopRun: "stopped"}[t.answer]
	if t.disagreed {
		answers = "answered"
	}
	var parts []string
	for _, part := range []struct {
		count int
		words string
	}{{t.answered, answers}, {t.unknown, "unknown"}, {t.asked - t.answered - t.unknown, "unanswered"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprint(part.count, " ", part.words))
		}
	}
	return "Asked " + wording.Count(t.asked, "time") + ": " + strings.Join(parts, ", ") + "."
}
