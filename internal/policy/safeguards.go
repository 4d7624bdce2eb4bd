package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/hostname"
	"gaterelay/internal/safetext"
)

// The safeguards hold back an approval that no person looks at, by a rule or by a grant,
// when the text that was matched may not be all that the agent will do. Each returns
// a reason that quotes no more of the question than a field's name, or "" if it sees no danger.

const defaultMaxPreview = 100

const reasonHiddenDestination = "the destination holds hidden characters or look-alikes"

// safeguard says why an approve rule must not decide a question that it matches.
func (r *rule) safeguard(in *input) string {
	if n := in.question.Network; n != nil {
		if !r.match.names(fieldProtocol) && strings.ToLower(n.Protocol) != "http" {
			return "the connection is not HTTP, and the rule names no other protocol"
		}
		if !r.match.names(fieldPort) && n.Port != 443 && n.Port != 80 {
			return "the port is neither 443 nor 80, and the rule names no other"
		}
	}
	if r.match.command != nil && in.commands().scripts[0].Obstacle != "" {
		return "the command has " + in.commands().scripts[0].Obstacle
	}
	if reason := r.strayField(in.args()); reason != "" {
		return reason
	}
	return in.doubt(trust{maxPreview: r.maxPreview, eachValue: r.fields != nil, dots: r.spellsOutDots(in)})
}

// plainName is a field's name that is safe to repeat on a card: no link, mention or long secret.
var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,31}$`)

// strayField says what would ride along with the arguments that the rule knows.
func (r *rule) strayField(args *arguments.Arguments) string {
	if r.fields == nil || args == nil {
		return ""
	}
	if args.Root.Kind != arguments.Object {
		return "the preview is not a JSON object"
	}
	for _, f := range args.Fields() {
		switch {
		case slices.Contains(r.fields, f.Name):
		case plainName.MatchString(f.Name) && !isMasked(f.Name):
			return `the call has the field "` + f.Name + `", which the rule does not list`
		default:
			return "the call has a field that the rule does not list"
		}
	}
	return ""
}

// spellsOutDots reports whether the operator wrote each "..." of the preview, as in
// "go test ./...". They are then part of the call, and no sign of a cut.
func (r *rule) spellsOutDots(in *input) bool {
	const dots = "..."
	readings := in.sentAndDecoded()
	decoded := readings[len(readings)-1]
	if !strings.Contains(decoded, dots) {
		return false
	}
	if r.match.command != nil && strings.Count(in.commands().scripts[0].SpelledOut(r.match.command), dots) == strings.Count(decoded, dots) {
		return true
	}
	return slices.ContainsFunc(r.match.preview, func(e expression) bool { return e.spellsOut(decoded) })
}

// trust is how far a preview is taken to be whole.
type trust struct {
	maxPreview int  // in characters
	eachValue  bool // in well-formed JSON, maxPreview is for each value
	dots       bool // a "..." is no cut
}

// HeldBack says why the safeguards, at their defaults, keep a rule from approving a
// question by its preview, or returns "".
func (p *Policy) HeldBack(q *approval.Question) string {
	return newInput(q, p.sources.named(q.Source), time.Time{}).doubt(trust{maxPreview: defaultMaxPreview})
}

// doubt says why a question's text may not show what it really asks.
func (in *input) doubt(t trust) string {
	waived := approval.DoubtNoPreview // a rule may be written for such a call
	switch {
	case in.source.Direct:
		waived = approval.Guesses
	// The length comes first, and spares a long preview the searches below.
	case t.eachValue && in.args().WellFormed():
		if in.longestValue() > t.maxPreview {
			return fmt.Sprintf("a value is longer than %d characters, so it may have been cut", t.maxPreview)
		}
	case utf8.RuneCountInString(in.question.Preview) > t.maxPreview:
		return fmt.Sprintf("the preview is longer than %d characters, so it may have been cut", t.maxPreview)
	}
	if t.dots {
		waived |= approval.DoubtDots
	}
	if doubts := in.doubts() &^ waived; doubts != 0 {
		return doubts.Reason()
	}
	switch n := in.question.Network; {
	case n == nil:
		return ""
	case hasHidden(n.Host, n.Method, n.Zone):
		return reasonHiddenDestination
	case isMasked(n.Host) || isMasked(n.Path) || isMasked(percentDecode(n.Path)):
		return "part of the destination is masked"
	}
	return DoubtAboutDestination(in.question.Network)
}

// DoubtAboutDestination says why a destination that is all in plain view may still mislead.
func DoubtAboutDestination(n *approval.Network) string {
	if _, err := hostname.Normal(n.Host); err != nil {
		return "the host is not a plain name or address"
	}
	return doubtAboutPath(n.Path)
}

// doubtAboutPath says why a server might take the path for another.
func doubtAboutPath(path string) string {
	decoded := percentDecode(path)
	switch {
	case hasHidden(path, decoded):
		return reasonHiddenDestination
	case strings.Contains(decoded, `\`) || strings.Contains(strings.ToLower(path), "%2f") || percentDecode(decoded) != decoded:
		return "the path holds an encoded separator or is encoded twice"
	case slices.ContainsFunc(strings.Split(plainSegments(decoded), "/"), isDotSegment):
		return "the path holds a dot segment"
	}
	return ""
}

// hasHidden is for one-line values, where a newline or a tab is out of place too.
func hasHidden(values ...string) bool {
	return slices.ContainsFunc(values, func(v string) bool { return safetext.Deceptive(v) || strings.ContainsAny(v, "\n\t") })
}

// isMasked is true before and after masking, so a stored request replays as it ran.
func isMasked(s string) bool { return safetext.Masked(safetext.Mask(s)) }

func isDotSegment(segment string) bool {
	segment = strings.TrimSpace(segment)
	return segment == "." || segment == ".."
}
