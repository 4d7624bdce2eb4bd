package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A plain script is simple commands of literal words, joined by ";", "&&", "||", "|" or new
// lines. The code below lists what is allowed, so syntax that it does not know is an obstacle.

const (
	aSubstitution     = "a substitution"
	aVariable         = "a variable"
	aRedirection      = "a redirection"
	anAssignment      = "an assignment"
	aControlStructure = "a control structure"
	anExpansion       = "a wildcard or other text that the shell would expand"
	anAmbiguity       = "characters that shells read in different ways"
)

var (
	// expands matches the unquoted characters of a word that a shell may replace: a glob,
	// braces that hold a list, a home directory, a stray $, or zsh's =program.
	expands = regexp.MustCompile(`(?s)[*?$]|\[.*\]|\{.*(,|\.\.).*\}|(^|[=:])~|^=[^=]`)
	// ambiguous matches where the parser and a real shell may part ways: a control
	// character, a line that is continued in mid-word, and a backslash at the very end.
	ambiguous = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]|[^ \t]\\\n|\\\z`)
)

// obstacle names the first thing that keeps a script from being plain, or returns "".
func obstacle(text string, file *syntax.File) (found string) {
	if ambiguous.MatchString(text) {
		return anAmbiguity
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		found = cmp.Or(found, obstacleIn(node))
		return found == ""
	})
	if found == "" && len(file.Stmts) == 0 {
		return "nothing to run"
	}
	return found
}

// obstacleIn judges one node, apart from its children.
func obstacleIn(node syntax.Node) string {
	when := func(holds bool, obstacle string) string {
		if holds {
			return obstacle
		}
		return ""
	}
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Lit:
		return ""
	case *syntax.Comment:
		return when(strings.Contains(node.Text, `\`), anAmbiguity)
	case *syntax.Stmt:
		return when(node.Negated || node.Background || node.Coprocess || node.Disown, aControlStructure)
	case *syntax.BinaryCmd:
		return when(node.Op == syntax.PipeAll, aRedirection)
	case *syntax.CallExpr:
		return when(namesVariable(node), aVariable)
	case *syntax.Word:
		w := readWord(node)
		return when(w.varies && !strings.Contains(w.text, unknownPart), anExpansion)
	case *syntax.SglQuoted:
		return when(node.Dollar, anAmbiguity)
	case *syntax.DblQuoted:
		return when(node.Dollar, anAmbiguity)
	case *syntax.Redirect:
		return aRedirection
	case *syntax.Assign, *syntax.DeclClause, *syntax.LetClause:
		return anAssignment
	case *syntax.ParamExp:
		return aVariable
	case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
		return aSubstitution
	}
	return aControlStructure
}

// namesVariable reports whether a call gives a variable's name to one of bash's harmless-looking
// builtins. `printf -v PATH …` assigns, and `test -v 'a[$(…)]'` runs what is in the brackets.
func namesVariable(call *syntax.CallExpr) bool {
	return len(call.Args) > 0 && slices.Contains([]string{"printf", "test", "["}, readWord(call.Args[0]).text) &&
		slices.ContainsFunc(call.Args[1:], func(w *syntax.Word) bool { return strings.HasPrefix(readWord(w).text, "-v") })
}

// Uncovered returns the first command that none of the patterns matches from its first word
// to its last. It speaks for the whole script only if that has no Obstacle.
func (s *Script) Uncovered(patterns []Pattern) (text string, found bool) {
	for _, c := range s.commands {
		if !slices.ContainsFunc(patterns, func(p Pattern) bool { return p.covers(c) }) {
			return c.String(), true
		}
	}
	return "", false
}

// SpelledOut returns, a line each, the commands that a pattern without wildcards matches.
func (s *Script) SpelledOut(patterns []Pattern) string {
	var text strings.Builder
	for _, c := range s.commands {
		if slices.ContainsFunc(patterns, func(p Pattern) bool { return p.literal && p.covers(c) }) {
			text.WriteString(c.String() + "\n")
		}
	}
	return text.String()
}

// covers matches a whole command. After a mismatch it returns only to the latest "**",
// which keeps its time within the product of the two lengths.
func (p Pattern) covers(c command) bool {
	next, afterRest, restTook := 0, -1, 0
	for i := 0; i < len(c); {
		switch {
		case next < len(p.words) && p.words[next].rest:
			next++
			afterRest, restTook = next, i
		case next < len(p.words) && p.words[next].covers(c[i].text):
			next, i = next+1, i+1
		case afterRest >= 0:
			restTook++
			next, i = afterRest, restTook
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p.words[next:], func(w wordPattern) bool { return !w.rest })
}

// covers is matches, except that docs/* does not reach docs/../../etc.
func (w *wordPattern) covers(text string) bool {
	leavesFolder := w.wild != nil && strings.Contains(w.text, "/") && climbs.MatchString(text) && !climbs.MatchString(w.text)
	return !leavesFolder && w.matches(text)
}

var climbs = regexp.MustCompile(`(^|[/=])\.\.(/|$)`)
