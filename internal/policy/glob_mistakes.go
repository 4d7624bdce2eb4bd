package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// globMistake is a way of writing a glob that is valid, but was almost surely meant
// in another syntax. Read as a glob it matches nothing, and a deny rule that matches
// nothing lets through whatever an approve rule beside it covers.
type globMistake struct {
	sign *regexp.Regexp // its first group is the character to put in brackets
	fix  string
}

const (
	asList    = "this looks like several values in one; write alternatives as a list, as in [a, b]"
	asPattern = "this looks like a regular expression, and a glob belongs here: * is any text, and the whole value must match"
	asQuoted  = "YAML keeps these quotes as part of the pattern; use one pair of straight ones"
)

// The mistakes of each sort of field. The less a field's real values look like
// prose, the more of its characters give a mistake away.
var (
	commonMistakes = []globMistake{
		{regexp.MustCompile(`([|，、])`), asList},
		{regexp.MustCompile(`^([\^\\])|(\$)$|([()])\?|[.)](\+)|(\\)(?:[.\-/]|[dsw][*+?]|[bdsw](?:\\|$))|(?:^|[/_ -])(\.)[*?]`), asPattern},
		{regexp.MustCompile(`^(!)`), "a glob cannot be negated; list what it should match"},
		{regexp.MustCompile(`^(['"“”‘’„]).*['"“”‘’]$`), asQuoted},
	}
	// nameMistakes are for agents, runs and zones, whose names may have spaces and backslashes.
	nameMistakes = append([]globMistake{
		{regexp.MustCompile(`([,;])|( )(?i:or) |\S\*( )\S+\*$|^(-)`), asList},
		{regexp.MustCompile(`^(/).*/i?$`), asPattern},
	}, commonMistakes...)
	// identifierMistakes are for the names of tools and findings.
	identifierMistakes = append([]globMistake{
		{regexp.MustCompile(`([&| ])`), asList},
		{regexp.MustCompile(`([\\^$()+%])`), asPattern},
	}, nameMistakes...)
	// pathMistakes leave alone the commas and semicolons that paths do have.
	pathMistakes = append([]globMistake{
		{regexp.MustCompile(`([,; ]) *(?:/|\*\*)`), asList},
		{regexp.MustCompile(`/(:)\pL`), "this looks like a router's parameter; write * for any one segment"},
	}, commonMistakes...)

	// dotStar may be a glob's dot and wildcard, as in github.*, or a regular
	// expression's "anything", as in drop.*.
	dotStar = regexp.MustCompile(`[^*]\.\*`)
)

// checkGlob refuses a pattern that has one of the mistakes, and says how to write
// both things that it may have meant.
func checkGlob(pattern string, mistakes []globMistake, approving bool) error {
	// What stands in brackets is deliberate.
	bare := bracketed.ReplaceAllString(pattern, "x")
	if hasUnprintable(bare) || bare != strings.TrimSpace(bare) {
		return errors.New("remove the hidden character or the space at its edge, or put it in brackets to match it")
	}
	for _, mistake := range mistakes {
		if groups := mistake.sign.FindStringSubmatch(bare); groups != nil {
			character := strings.Join(groups[1:], "") // only one group takes part in a match
			return fmt.Errorf(`%s. If the "%s" is part of the value, write [%[2]s], and quote the pattern`, mistake.fix, character)
		}
	}
	// The glob's reading is the narrower, so it does no harm in an approve rule.
	if mistakes != nil && !approving && dotStar.MatchString(bare) {
		return errors.New(`".*" is a dot and then any text in a glob, unlike in a regular expression; write * for any text, or [.]* to keep the dot`)
	}
	return nil
}

var (
	globSyntax  = regexp.MustCompile(`[*?\[\]{}]`)
	punctuation = regexp.MustCompile(`[^\pL\pN\pM_./-]|^-`)
)

// QuoteGlob returns a pattern for the field of that key that matches exactly value. It
// brackets the value's punctuation only where that would otherwise pass for a mistake.
func QuoteGlob(key, value string) string {
	spec := fieldSpecs[slices.IndexFunc(fieldSpecs[:], func(spec fieldSpec) bool { return spec.key == key })]
	if pattern := globSyntax.ReplaceAllString(value, "[$0]"); checkGlob(pattern, spec.mistakes, false) == nil {
		return pattern
	}
	return punctuation.ReplaceAllString(value, "[$0]")
}
