package arguments

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

// Mask is safetext.Mask for a text that may be JSON. It hides the same characters however
// they are spelled, and changes nothing else, so that the result decodes to the same call
// with markers in place of its secrets. A secret that is a number becomes a string.
func Mask(text string, known ...string) string {
	if !isJSON(text) {
		return safetext.Mask(text, known...)
	}
	var out strings.Builder
	done := 0
	found := secrets(text, maxInner, known)
	for leaf := range leaves(text) {
		for len(found) > 0 && found[0].End <= leaf.Start {
			found = found[1:]
		}
		for _, secret := range found {
			if secret.Start >= leaf.End {
				break
			}
			hide, quote := respell.Span{Start: max(secret.Start, leaf.Start), End: min(secret.End, leaf.End)}, ""
			if !leaf.quoted && jsontext.Value(leaf.In(text)).IsValid() {
				hide, quote = leaf.Span, `"`
			}
			if hide.Start >= done && hide.Start < hide.End {
				out.WriteString(escapeImitations(text[done:hide.Start]))
				out.WriteString(quote + safetext.Marker(respell.Decoded(hide.In(text)).String()) + quote)
				done = hide.End
			}
		}
	}
	return out.String() + escapeImitations(text[done:])
}

// secrets finds the secrets in a JSON text twice over: in the whole, where a key or the
// previous item of a list gives one away, and in each leaf as plain text.
func secrets(json string, innerLeft int, known []string) (found []respell.Span) {
	tight := laidOut(json, compact)
	plain := respell.Plainest(tight.String()) // so that no secret starts or ends inside an escape
	for _, secret := range safetext.Secrets(plain.String(), known...) {
		found = append(found, tight.Source(plain.Source(secret)))
	}
	for leaf := range leaves(json) {
		decoded := respell.Decoded(leaf.In(json))
		var inLeaf []respell.Span
		if text := decoded.String(); innerLeft > 0 && isJSON(text) {
			inLeaf = secrets(text, innerLeft-1, known)
		} else {
			inLeaf = safetext.Secrets(text, known...)
		}
		for _, secret := range inLeaf {
			found = append(found, decoded.Source(secret).Shift(leaf.Start))
		}
	}
	return respell.Merge(found)
}

// escapeImitations escapes the bracket of whatever decodes to the like of a marker.
func escapeImitations(json string) string {
	decoded := respell.Decoded(json)
	return respell.Replace(json, func(yield func(respell.Span, string) bool) {
		for bracket := range safetext.Imitations(decoded.String()) {
			if !yield(decoded.Source(bracket), `\`+safetext.EscapedBracket) {
				return
			}
		}
	}).String()
}
