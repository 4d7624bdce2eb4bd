package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/hostname"
	"gaterelay/internal/safetext"
)

// The safeguards hold back an approval that no person looks at, by a rule or by a grant,
// when the text that was matched may not be all that the agent will do. Each returns
// a reason that quotes nothing from the question, or "" if it sees no danger.

const defaultMaxPreview = 100

// Gate does not document how it marks a cut or a mask. These are the usual ways.
const (
	ellipsis  = "…"
	threeDots = "..."
)

var maskMarks = []string{"***", "[redacted", "<redacted", "[masked"}

const (
	reasonHidden            = "the preview holds hidden characters or look-alikes"
	reasonHiddenDestination = "the destination holds hidden characters or look-alikes"
	reasonCut               = "the preview looks cut off"
	reasonMasked            = "part of the preview is masked"
)

// safeguard says why an approve rule must not decide a question that it matches.
func (r *rule) safeguard(q *approval.Question) string {
	if n := q.Network; n != nil {
		if !r.match.names(fieldProtocol) && strings.ToLower(n.Protocol) != "http" {
			return "the connection is not HTTP, and the rule names no other protocol"
		}
		if !r.match.names(fieldPort) && n.Port != 443 && n.Port != 80 {
			return "the port is neither 443 nor 80, and the rule names no other"
		}
	}
	spelledOut := endsIn(q.Preview, threeDots) && slices.ContainsFunc(r.match.preview, func(e expression) bool { return e.spellsOut(q.Preview) })
	return doubt(q, r.maxPreview, spelledOut)
}

// Doubt says why a question's text may not show what it really asks, for a page to warn
// of. It leaves out what a page marks in place: hidden characters and the relay's masks.
func Doubt(q *approval.Question) string {
	if reason := doubtAboutMeaning(q, false); reason != "" {
		return reason
	}
	if hasMaskMark(q.Preview) && !safetext.Masked(q.Preview) {
		return reasonMasked
	}
	return ""
}

// HeldBack says why the safeguards, at their defaults, keep every rule from approving a
// question, or returns "".
func HeldBack(q *approval.Question) string { return doubt(q, defaultMaxPreview, false) }

// doubt says why a question's text may not show what it really asks, for an approval
// that nobody reads.
func doubt(q *approval.Question, maxPreview int, spelledOut bool) string {
	n := cmp.Or(q.Network, &approval.Network{})
	switch {
	// The length comes first, and spares a long preview the searches below.
	case len(q.Preview)/utf8.UTFMax > maxPreview || utf8.RuneCountInString(q.Preview) > maxPreview:
		return fmt.Sprintf("the preview is longer than %d characters, so it may have been cut", maxPreview)
	case hasHiddenName(q):
		return "a name in the request holds hidden characters or look-alikes"
	case safetext.Deceptive(q.Preview):
		return reasonHidden
	case hasMaskMark(q.Preview) || isMasked(q.Preview):
		return reasonMasked
	case hasHidden(n.Host, n.Method, n.Zone):
		return reasonHiddenDestination
	case isMasked(n.Host) || isMasked(n.Path) || isMasked(percentDecode(n.Path)):
		return "part of the destination is masked"
	}
	return doubtAboutMeaning(q, spelledOut)
}

// doubtAboutMeaning says why text that is all in plain view may still mislead. Three dots
// at the end of a preview that the operator has spelled out, such as "go test ./...", are
// part of the call and no sign of a cut.
func doubtAboutMeaning(q *approval.Question, spelledOut bool) string {
	switch {
	case endsIn(q.Preview, ellipsis) || endsIn(q.Preview, threeDots) && !spelledOut:
		return reasonCut
	case q.Network == nil:
		return ""
	case !isHost(q.Network.Host):
		return "the host is not a plain name or address"
	}
	return doubtAboutPath(q.Network.Path)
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

func isHost(host string) bool {
	_, err := hostname.Normal(host)
	return err == nil
}

func hasHiddenName(q *approval.Question) bool {
	return hasHidden(q.Tool, q.Agent, q.Run) || slices.ContainsFunc(q.Findings, func(f approval.Finding) bool { return hasHidden(f.RuleID) })
}

// hasHidden is for one-line values, where a newline or a tab is out of place too.
func hasHidden(values ...string) bool {
	return slices.ContainsFunc(values, func(v string) bool { return safetext.Deceptive(v) || strings.ContainsAny(v, "\n\t") })
}

// isMasked is true before and after masking, so a stored request replays as it ran.
func isMasked(s string) bool { return safetext.Masked(safetext.Mask(s)) }

func hasMaskMark(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(maskMarks, func(mark string) bool { return strings.Contains(text, mark) })
}

func endsIn(text, mark string) bool { return strings.HasSuffix(strings.TrimSpace(text), mark) }

func isDotSegment(segment string) bool {
	segment = strings.TrimSpace(segment)
	return segment == "." || segment == ".."
}
