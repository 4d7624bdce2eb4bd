package auditlog

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

// call is what an agent asked for. Text that the first release stored is masked again
// on the way out: that release knew fewer kinds of credential, and never printed it.
type call struct {
	question *approval.Question
	key      approval.CallKey // zero for a request from the first release
}

func callOfRequest(r *approval.Request) call { return call{&r.Question, r.Call} }
func callOfRecord(r *record) call            { return callOfRequest(r.About) }

func (c call) masked(text string) string {
	if c.key == (approval.CallKey{}) {
		return safetext.Remask(text)
	}
	return text
}

// preview returns a call's arguments, or a whole destination.
func (c call) preview() string {
	to := c.question.Network
	if to == nil {
		return c.masked(c.question.Preview)
	}
	return cmp.Or(to.Method, to.Protocol) + " " + net.JoinHostPort(to.Host, strconv.Itoa(to.Port)) + c.masked(to.Path)
}

func (c call) findings() []approval.Finding {
	findings := slices.Clone(c.question.Findings)
	for i := range findings {
		findings[i].Detail = c.masked(findings[i].Detail)
	}
	return findings
}

func (c call) findingLines() (lines []string) {
	for _, f := range c.findings() {
		line := f.RuleID
		if f.Action != "" {
			line += " (" + f.Action + ")"
		}
		lines = append(lines, joinWith(": ", line, f.Detail))
	}
	return lines
}

func previewColumn[T any](of func(*T) call) column[T] {
	return column[T]{name: "preview", text: func(item *T) string { return of(item).preview() }, clipped: true}
}

// findingsColumn is an array of objects in JSON, and the findings' lines elsewhere.
func findingsColumn[T any](of func(*T) call) column[T] {
	return column[T]{
		name: "findings",
		text: func(item *T) string { return strings.Join(of(item).findingLines(), " | ") },
		json: func(out []byte, item *T) []byte {
			out = append(out, '[')
			for i, f := range of(item).findings() {
				if i > 0 {
					out = append(out, ',')
				}
				out = appendJSON(append(out, `{"rule_id":`...), f.RuleID)
				out = appendJSON(append(out, `,"action":`...), f.Action)
				out = append(appendJSON(append(out, `,"detail":`...), f.Detail), '}')
			}
			return append(out, ']')
		},
	}
}
