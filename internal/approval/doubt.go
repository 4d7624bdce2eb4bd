package approval

import (
	"regexp"
	"slices"
	"strings"

	"gaterelay/internal/arguments"
	"gaterelay/internal/safetext"
)

// Doubts is a set of reasons why a call cannot be taken at face value. The policy's
// safeguards, the warnings on cards and pages, and sameness all go by it.
type Doubts uint16

// The doubts. The table of reasons says what each means.
const (
	DoubtNoPreview Doubts = 1 << iota
	DoubtHiddenName
	DoubtRepeatedKey
	DoubtHidden
	// DoubtInvisible is a character that is in its proper place but cannot be seen, such as
	// a Windows line end or the joiner in an emoji.
	DoubtInvisible
	DoubtCut
	// DoubtDots is "...", which marks a cut unless somebody knows it for a part of the call.
	DoubtDots
	DoubtRedacted
	// DoubtMasked is the relay's own mask. It holds both before and after masking.
	DoubtMasked
	DoubtTooComplex
	DoubtMalformed
)

const (
	// Guesses are the doubts about what a guard left out. One that SeesWhole has none.
	Guesses = DoubtNoPreview | DoubtCut | DoubtDots | DoubtRedacted
	// OnlyUnread are the doubts that count only against an approval that nobody reads. They
	// call for no warning, and the relay still knows whether two such calls are the same.
	OnlyUnread = DoubtInvisible | DoubtMasked
	// MarkedInPlace are the doubts that showing the whole text through safetext reveals.
	MarkedInPlace = DoubtHiddenName | DoubtHidden
)

var reasons = []struct {
	doubts Doubts
	reason string
}{
	{DoubtNoPreview, "there is no preview of the arguments"},
	{DoubtHiddenName, "a name in the request holds hidden characters or look-alikes"},
	{DoubtRepeatedKey, "the preview repeats a key, so the tool may get either value"},
	{DoubtHidden | DoubtInvisible, "the preview holds hidden characters or look-alikes"},
	{DoubtCut | DoubtDots, "the preview looks cut off"},
	{DoubtRedacted, "part of the preview looks redacted"},
	{DoubtMasked, "part of the preview is masked"},
	{DoubtTooComplex, "the preview is nested too deeply, or has too many values, to be read"},
	{DoubtMalformed, "the preview is not well-formed JSON"},
}

// Has reports whether d holds any of the doubts.
func (d Doubts) Has(doubts Doubts) bool { return d&doubts != 0 }

// Reason words the gravest of the doubts, for the middle of a sentence, or returns "" if
// there are none. It quotes nothing from the question.
func (d Doubts) Reason() string {
	for _, r := range reasons {
		if d.Has(r.doubts) {
			return r.reason
		}
	}
	return ""
}

// Doubts examines the call as its tool will get it, in time that is linear in its length.
// A network destination has doubts of its own, which the policy knows.
func (q *Question) Doubts() Doubts {
	d := q.doubtsButMasks()
	if safetext.Masked(arguments.Mask(q.Preview)) {
		d |= DoubtMasked
	}
	return d
}

// Warnings returns the doubts that a person must be told of. It costs less than Doubts.
func (q *Question) Warnings() Doubts { return q.doubtsButMasks() &^ OnlyUnread }

func (q *Question) doubtsButMasks() (d Doubts) {
	names := []string{q.Tool, q.Agent, q.Run, q.Directory}
	for _, f := range q.Findings {
		names = append(names, f.RuleID)
	}
	if slices.ContainsFunc(names, isDeceptiveName) {
		d |= DoubtHiddenName
	}
	if q.Network == nil && strings.TrimSpace(q.Preview) == "" {
		d |= DoubtNoPreview
	}
	if args := arguments.Decode(q.Preview); args == nil {
		d |= DoubtsIn(q.Preview)
	} else {
		d |= doubtsOf(args)
	}
	if q.Guard != nil && q.Profile().SeesWhole {
		d &^= Guesses
	}
	return d
}

// isDeceptiveName is for one-line values, where a newline or a tab is out of place too.
func isDeceptiveName(name string) bool {
	return safetext.Deceptive(name) || strings.ContainsAny(name, "\n\t")
}

func doubtsOf(args *arguments.Arguments) Doubts {
	d := DoubtsIn(args.Rest)
	for text := range args.Texts {
		d |= DoubtsIn(text)
	}
	if args.Flaws.Has(arguments.CutShort) {
		d |= DoubtCut | DoubtMalformed
	}
	if args.Flaws.Has(arguments.Malformed | arguments.NotUnicode) {
		d |= DoubtMalformed
	}
	if args.Flaws.Has(arguments.RepeatedKey) {
		d |= DoubtRepeatedKey
	}
	if args.Flaws.Has(arguments.PastLimit) {
		d |= DoubtTooComplex
	}
	return d
}

// Gate does not document how it marks a cut or a redaction. These are the usual ways, in lower case.
var (
	cutMarks = []string{
		"…", "⋯", "[truncated", "(truncated", "<truncated", "truncated]", "truncated)", "truncated>",
		"omitted]", "omitted>", "[snip]", "<snip>", "[cut]", " chars cut", " more chars", " more characters", " more bytes",
	}
	cutCount = regexp.MustCompile(`\+\d+ (chars|characters|bytes)\b`)
	// patchHeading is how Codex's patches, which other agents have copied, use three stars.
	patchHeading   = regexp.MustCompile(`(?m)^ *\*\*\* (begin patch|end patch|end of file|(add|delete|update) file:|move to:)`)
	redactionMarks = []string{"***", "•••", "███", "[redacted", "<redacted", "(redacted", "<masked", safetext.EscapedBracket + "masked"}
)

// DoubtsIn examines a plain preview, or one key or value, for hidden characters and for the
// marks of a cut or a redaction.
func DoubtsIn(text string) (d Doubts) {
	switch {
	case !safetext.Deceptive(text):
	case safetext.Hidden(text):
		d |= DoubtHidden
	default:
		d |= DoubtInvisible
	}
	lower := strings.ToLower(text)
	if strings.HasPrefix(lower, "*** begin patch") {
		lower = patchHeading.ReplaceAllString(lower, "")
	}
	has := func(mark string) bool { return strings.Contains(lower, mark) }
	if slices.ContainsFunc(cutMarks, has) || cutCount.MatchString(lower) {
		d |= DoubtCut
	}
	// Go's "./..." is no cut where more of the command follows.
	if strings.Contains(strings.ReplaceAll(strings.TrimSpace(text), " ./... ", " "), "...") {
		d |= DoubtDots
	}
	if slices.ContainsFunc(redactionMarks, has) || strings.Contains(text, "REDACTED") || has("[masked") && !safetext.Masked(text) {
		d |= DoubtRedacted
	}
	return d
}
