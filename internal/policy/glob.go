package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const wildcards = "*?"

// glob matches a whole value against a pattern in which "*" is any run of
// characters, "?" is one character, and "[c]" is the character c itself. One with
// wildcards runs as a regular expression, so its time is linear in the value.
type glob struct {
	literal string         // the only value that matches, if wild is nil
	wild    *regexp.Regexp // nil for a pattern without wildcards
}

var (
	// bracketed is one character that stands for itself.
	bracketed = regexp.MustCompile(`(?s)\[.\]`)
	// globToken is a bracketed character, a wildcard, plain text or a stray bracket.
	globToken = regexp.MustCompile(bracketed.String() + `|\*\*?|\?|[^*?\[]+|\[`)

	errGlobSyntax = errors.New("a glob knows only *, ** and ?, and [c] for the one character c; write alternatives as a list")
)

// compileGlob compiles a pattern in which "*" and "?" do not match separator, and
// "**" does. The text between the wildcards passes through spell, if that is not nil.
func compileGlob(pattern, separator string, spell func(string) string) (glob, error) {
	one := "."
	if separator != "" {
		one = "[^" + separator + "]"
	}
	var literal, expr strings.Builder
	hasWildcard := false
	for _, token := range globToken.FindAllString(pattern, -1) {
		switch {
		case strings.Trim(token, wildcards) == "":
			hasWildcard = true
			expr.WriteString(map[string]string{"**": ".*", "*": one + "*", "?": one}[token])
			continue
		case len(token) > 1 && token[0] == '[':
			token = token[1 : len(token)-1]
		case strings.ContainsAny(token, "[]{}"):
			return glob{}, errGlobSyntax
		}
		if spell != nil {
			token = spell(token)
		}
		literal.WriteString(token)
		expr.WriteString(regexp.QuoteMeta(token))
	}
	if !hasWildcard {
		return glob{literal: literal.String()}, nil
	}
	wild, err := regexp.Compile(`(?s)\A` + expr.String() + `\z`)
	return glob{wild: wild}, err
}

func (g glob) matches(value string) bool {
	if g.wild == nil {
		return value == g.literal
	}
	return g.wild.MatchString(value)
}

// globs matches a value that any of its patterns matches.
type globs []glob

func (gs globs) matches(value string) bool {
	for _, g := range gs {
		if g.matches(value) {
			return true
		}
	}
	return false
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
