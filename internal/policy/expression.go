package policy

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
)

// expression is a regular expression that matches a whole preview.
type expression struct {
	source  string // as the operator wrote it
	literal bool   // it has no wildcard
	whole   *regexp.Regexp
}

func compileExpression(source string, dotMatchesNewline bool) (expression, error) {
	// Parsed alone, the source cannot reach out of the anchors as "a)|(b" would.
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return expression{}, err
	}
	if hasMisplacedAnchor(tree) {
		return expression{}, errors.New(`nothing can match, because ^ is the start of the preview and $ its end; write \^ or \$ for the character`)
	}
	flags := ""
	if dotMatchesNewline {
		flags = "(?s)"
	}
	whole, err := regexp.Compile(`\A(?:` + flags + source + `)\z`)
	return expression{source, hasNoWildcard(tree), whole}, err
}

// spellsOut reports whether the operator wrote this very preview, so that it is not
// what a wildcard happened to match. Leaving its dots unescaped still counts.
func (e *expression) spellsOut(preview string) bool {
	return e.source == preview || e.literal && e.whole.MatchString(preview)
}

// hasNoWildcard reports whether re is literal text, or a choice between such texts.
func hasNoWildcard(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return false
	case syntax.OpCharClass: // also what the parser makes of a|b
		const mostChoices = 8
		size := 0
		for span := range slices.Chunk(re.Rune, 2) {
			size += int(span[1]-span[0]) + 1
		}
		return size <= mostChoices
	}
	return all(re.Sub, hasNoWildcard)
}

// always reports whether every match of re passes through a part for which holds is true.
func always(re *syntax.Regexp, holds func(*syntax.Regexp) bool) bool {
	inPart := func(part *syntax.Regexp) bool { return always(part, holds) }
	switch {
	case holds(re):
		return true
	case re.Op == syntax.OpAlternate:
		return all(re.Sub, inPart)
	case re.Op == syntax.OpStar, re.Op == syntax.OpQuest, re.Op == syntax.OpRepeat && re.Min == 0:
		return false
	}
	return slices.ContainsFunc(re.Sub, inPart)
}

// hasMisplacedAnchor reports whether every match of re would need text before its
// own start or after its own end, as "echo $HOME" does.
func hasMisplacedAnchor(re *syntax.Regexp) bool {
	return always(re, func(part *syntax.Regexp) bool {
		if part.Op != syntax.OpConcat {
			return false
		}
		begun, ended := false, false
		for _, sub := range part.Sub {
			takesText := always(sub, isCharacter)
			if begun && sub.Op == syntax.OpBeginText || ended && takesText {
				return true
			}
			begun, ended = begun || takesText, ended || sub.Op == syntax.OpEndText
		}
		return false
	})
}

func isCharacter(re *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}, re.Op)
}
