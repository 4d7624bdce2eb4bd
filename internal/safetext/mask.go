package safetext

import (
	"iter"
	"strings"

	"gaterelay/internal/respell"
)

// span is the range [start, end) of a text's bytes.
type span struct{ start, end int }

// Mask replaces credentials, and the known secrets, with "[masked N chars]". The time is
// linear in the length of s. For a text that may be JSON, use arguments.Mask.
//
// A known secret is hidden whole. Of any other credential, only letters, digits, "_"
// and a token's single "-" or "+" are hidden, so the syntax of s stays on show.
//
// Call it once, on text as it arrives. Whatever in s already reads as a marker was
// not written here, and has its bracket escaped.
func Mask(s string, known ...string) string {
	var out strings.Builder
	done := 0
	for _, hide := range Secrets(s, known...) {
		out.WriteString(escapeImitations(s[done:hide.Start]))
		out.WriteString(Marker(hide.In(s)))
		done = hide.End
	}
	return out.String() + escapeImitations(s[done:])
}

// Secrets returns what Mask hides in s, in order. A text may quote JSON, so a character
// counts the same when it is spelled as one of JSON's escapes.
func Secrets(s string, known ...string) []respell.Span {
	plain := respell.PlainestQuoted(s)
	var found []respell.Span
	for _, secret := range findCredentials(plain.String()) {
		found = append(found, plain.Source(respell.Span{Start: secret.start, End: secret.end}))
	}
	for _, secret := range occurrences(plain.String(), known) {
		found = append(found, plain.Source(secret))
	}
	return respell.Merge(append(found, occurrences(s, known)...))
}

// Remask is Mask for text that may have been masked already. It keeps the markers
// and masks what is between them, so it is not for text that a reviewer will trust.
func Remask(s string) string {
	var out strings.Builder
	for {
		i := indexMask(s, "[")
		if i < 0 {
			return out.String() + Mask(s)
		}
		end := i + max(1, maskLength(s[i:]))
		out.WriteString(Mask(s[:i]) + s[i:end])
		s = s[end:]
	}
}

// Masked reports whether s holds a mask's marker or an imitation of one. Two such
// texts can be equal although what was sent differed.
func Masked(s string) bool {
	return indexMask(s, "[") >= 0 || indexMask(s, EscapedBracket) >= 0
}

// indexMask returns the offset of the first bracket that opens what reads as a mask, or -1.
func indexMask(s, bracket string) int {
	for from := 0; ; {
		i := strings.Index(s[from:], bracket)
		if i < 0 {
			return -1
		}
		from += i + len(bracket)
		if readsAsMask(s[from:]) {
			return from - len(bracket)
		}
	}
}

// Imitations yields the opening bracket of whatever in s reads as a mask's marker.
func Imitations(s string) iter.Seq[respell.Span] {
	return func(yield func(respell.Span) bool) {
		for at := 0; ; {
			i := indexMask(s[at:], "[")
			if i < 0 || !yield(respell.Span{End: 1}.Shift(at+i)) {
				return
			}
			at += i + 1
		}
	}
}

func escapeImitations(s string) string {
	var out strings.Builder
	done := 0
	for bracket := range Imitations(s) {
		out.WriteString(s[done:bracket.Start] + EscapedBracket)
		done = bracket.End
	}
	return out.String() + s[done:]
}

func occurrences(s string, secrets []string) (found []respell.Span) {
	for _, secret := range secrets {
		for at := 0; secret != ""; {
			i := strings.Index(s[at:], secret)
			if i < 0 {
				break
			}
			at += i + len(secret)
			found = append(found, respell.Span{Start: at - len(secret), End: at})
		}
	}
	return found
}
