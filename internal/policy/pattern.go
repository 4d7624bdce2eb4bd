package policy

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

const wildcards = "*?"

// glob matches a whole value. It runs as a regular expression, whose time is
// linear, and only on values that have its fixed beginning and end.
type glob struct {
	prefix, suffix string
	wild           *regexp.Regexp // nil if the pattern is just prefix
}

// compileGlob compiles a pattern in which "*" and "?" do not match separator, and "**" does.
func compileGlob(pattern, separator string) (glob, error) {
	if strings.ContainsAny(pattern, "[]{}") {
		return glob{}, errors.New("a glob knows only *, ** and ?; write alternatives as a list")
	}
	first := strings.IndexAny(pattern, wildcards)
	if first < 0 {
		return glob{prefix: pattern}, nil
	}
	one := "."
	if separator != "" {
		one = "[^" + separator + "]"
	}
	expr := strings.NewReplacer(`\\`, `\\`, `\*\*`, ".*", `\*`, one+"*", `\?`, one).Replace(regexp.QuoteMeta(pattern))
	wild, err := regexp.Compile(`(?s)\A` + expr + `\z`)
	return glob{pattern[:first], pattern[strings.LastIndexAny(pattern, wildcards)+1:], wild}, err
}

func (g *glob) matches(value string) bool {
	if g.wild == nil {
		return value == g.prefix
	}
	return strings.HasPrefix(value, g.prefix) && strings.HasSuffix(value, g.suffix) && g.wild.MatchString(value)
}

// globs matches a value that any of its patterns matches.
type globs []glob

func (gs globs) matches(value string) bool {
	for i := range gs {
		if gs[i].matches(value) {
			return true
		}
	}
	return false
}

// expression is a regular expression that matches a whole value.
type expression struct {
	whole *regexp.Regexp
	// needle is folded text that every match contains. Looking for it first
	// spares most rules the much slower expression.
	needle string
}

func compileExpression(source string, dotMatchesNewline bool) (expression, error) {
	// Parsed alone, the source cannot reach out of the anchors as "a)|(b" would.
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return expression{}, err
	}
	if dotMatchesNewline {
		source = "(?s)" + source
	}
	whole, err := regexp.Compile(`\A(?:` + source + `)\z`)
	return expression{whole, fold(longestLiteral(tree))}, err
}

// longestLiteral returns the longest literal that a match cannot do without.
func longestLiteral(re *syntax.Regexp) string {
	longest := ""
	switch re.Op {
	case syntax.OpLiteral:
		longest = string(re.Rune)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if literal := longestLiteral(sub); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

func (e *expression) matches(t foldedText) bool {
	return strings.Contains(t.folded, e.needle) && e.whole.MatchString(t.text)
}

// foldedText is a text and the result of fold for it.
type foldedText struct{ text, folded string }

// fold gives one form to all the texts that (?i) treats as equal.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToUpper(r)
		}
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, s)
}
