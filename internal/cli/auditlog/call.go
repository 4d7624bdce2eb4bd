package auditlog

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/approval"

	"gaterelay/internal/arguments"
	"gaterelay/internal/safetext"
)

// masked returns a text of a request. What the first release stored is masked again on the
// way out: that release knew fewer kinds of credential, and never printed it.
func masked(r *approval.Request, text string) string {
	if r.Call == (approval.CallKey{}) {
		return safetext.Remask(text)
	}
	return text
}

// preview returns a call's arguments as they were sent, or a whole destination.
func preview(r *approval.Request) string {
	to := r.Network
	if to == nil {
		return masked(r, r.Preview)
	}
	return cmp.Or(to.Method, to.Protocol) + " " + net.JoinHostPort(to.Host, strconv.Itoa(to.Port)) + masked(r, to.Path)
}

// decoded returns a JSON preview with its escapes resolved, or "" if that changes nothing.
// Valid JSON stays valid, with only the escapes that it needs, so that no value can pass for
// further fields.
func decoded(r *approval.Request) string {
	sent := preview(r)
	if !strings.Contains(sent, `\`) {
		return ""
	}
	plain := jsontext.Value(sent)
	if plain.Format(jsontext.AllowDuplicateNames(true)) != nil {
		plain = jsontext.Value(arguments.Decode(sent).Decoded())
	}
	if string(plain) == sent {
		return ""
	}
	return masked(r, string(plain))
}

// CallText returns a call as people should read it. It is still the agent's text.
func CallText(r *approval.Request) string { return cmp.Or(decoded(r), preview(r)) }

func findings(r *approval.Request) []approval.Finding {
	findings := slices.Clone(r.Findings)
	for i := range findings {
		findings[i].Detail = masked(r, findings[i].Detail)
	}
	return findings
}

func findingLines(r *approval.Request) (lines []string) {
	for _, f := range findings(r) {
		line := f.RuleID
		if f.Action != "" {
			line += " (" + f.Action + ")"
		}
		lines = append(lines, joinWith(": ", line, f.Detail))
	}
	return lines
}

// requestOf finds the request in a row, so that the log and the list can share columns.
type requestOf[T any] func(*T) *approval.Request

func callColumn[T any](name string, of requestOf[T], text func(*approval.Request) string) column[T] {
	return column[T]{name: name, text: func(item *T) string { return text(of(item)) }, clipped: true}
}

// findingsColumn is an array of objects in JSON, and the findings' lines elsewhere.
func findingsColumn[T any](of requestOf[T]) column[T] {
	return column[T]{
		name: "findings",
		text: func(item *T) string { return strings.Join(findingLines(of(item)), " | ") },
		json: func(out []byte, item *T) []byte {
			out = append(out, '[')
			for i, f := range findings(of(item)) {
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
