package auditlog

import (
	"iter"
	"net/url"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/store/history"
)

// Search is text to find anywhere in a call, as its tool would get it. Letter case does not
// matter, nor whether an accent is a character of its own. The empty Search finds every call.
type Search string

// Requests keeps the requests whose calls hold the text.
func (s Search) Requests(requests iter.Seq2[approval.Request, error]) iter.Seq2[approval.Request, error] {
	return keep(requests, s, func(r approval.Request) bool { return s.isIn(&r) })
}

// Events keeps the events whose requests' calls hold the text.
func (s Search) Events(entries iter.Seq2[history.Entry, error]) iter.Seq2[history.Entry, error] {
	// A request's events are near each other, so it is seldom searched twice.
	const remembered = 4096
	found := map[int64]bool{}
	return keep(entries, s, func(e history.Entry) bool {
		if _, searched := found[e.Request]; !searched || e.Request == 0 {
			if len(found) == remembered {
				clear(found)
			}
			found[e.Request] = s.isIn(e.About)
		}
		return found[e.Request]
	})
}

func keep[T any](items iter.Seq2[T, error], s Search, wanted func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || s == "" || wanted(item)) && !yield(item, err) {
				return
			}
		}
	}
}

func (s Search) isIn(r *approval.Request) bool {
	wanted := fold(string(s))
	holds := func(text string) bool { return strings.Contains(fold(text), wanted) }
	for text := range r.Texts {
		if holds(masked(r, *text)) {
			return true
		}
	}
	sent := preview(r)
	if r.Network != nil {
		unescaped, _ := url.PathUnescape(sent) // empty if it is not valid
		return holds(sent) || holds(unescaped)
	}
	for reading := range arguments.Decode(sent).Readings {
		if holds(reading) {
			return true
		}
	}
	return false
}

func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(cases.Fold().String(text))
}
