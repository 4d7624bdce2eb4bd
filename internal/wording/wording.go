// Package wording holds the small pieces of English that the relay reads and writes
// in several places: counts, lists, durations, and the nearest known word to a mistyped one.
package wording

import (
	"fmt"
	"strconv"
	"strings"
)

// Capitalise makes a phrase of the relay's own, which is ASCII, fit to start a sentence.
func Capitalise(phrase string) string {
	if phrase == "" {
		return ""
	}
	return strings.ToUpper(phrase[:1]) + phrase[1:]
}

// Count returns "1 rule" or "2 rules", for a noun whose plural adds an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Each returns the items as they print.
func Each[T any](items []T) (texts []string) {
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// Commas returns the items as they print, separated by commas.
func Commas[T any](items []T) string { return strings.Join(Each(items), ", ") }

// Listed puts each line of an error under a heading.
func Listed(heading string, err error) error {
	return fmt.Errorf("%s:\n  %s", heading, strings.ReplaceAll(err.Error(), "\n", "\n  "))
}
