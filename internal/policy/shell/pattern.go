package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Pattern is one command as an operator wrote it, in the shell's own quoting. An unquoted
// "*" is any text inside a word, and "**" alone is any number of words.
type Pattern struct {
	words   []wordPattern
	literal bool // it has no wildcard
	// program matches the first word by its programName, and rest the others that Find must see.
	program wordPattern
	rest    []wordPattern
}

type wordPattern struct {
	text string
	wild *regexp.Regexp // nil if only text matches
	rest bool           // it is "**"
}

func (w *wordPattern) matches(text string) bool {
	if w.wild == nil {
		return text == w.text
	}
	return w.wild.MatchString(text)
}

// star stands for a wildcard in the text of a pattern's word. No command can hold it.
const star = "\x00"

func compileWord(text string) wordPattern {
	w := wordPattern{text: text, rest: text == star+star}
	if strings.Contains(text, star) {
		w.wild = regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "\ufffd")), star, ".*") + `\z`)
	}
	return w
}

func (w *wordPattern) matchesAnyWord() bool { return w.wild != nil && strings.Trim(w.text, star) == "" }

var errNotOneCommand = errors.New("write one command in plain words, with no pipe, redirection, variable or substitution; for several, write a list, and to match such a character, quote it")

// foreignWildcard is how a regular expression, or Claude Code's settings, would end a pattern.
var foreignWildcard = regexp.MustCompile(`(^|\s)[\w-]*(\.\*|:\*)$|^\^|^\.\*|\.\+$|\\s`)

// Compile reads a pattern. One that is approving must name its program. Any other must not
// look as if it were meant in another syntax, since it would then catch nothing.
func Compile(text string, approving bool) (Pattern, error) {
	if !approving && foreignWildcard.MatchString(text) {
		return Pattern{}, errors.New(`a command's pattern is plain words, and further words may always follow; write * for any text in a word, or put the other characters in quotes`)
	}
	file, err := parse(text)
	if err != nil || len(file.Stmts) != 1 {
		return Pattern{}, errNotOneCommand
	}
	call, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || len(file.Stmts[0].Redirs) > 0 || len(file.Stmts[0].Comments) > 0 || obstacleIn(file.Stmts[0]) != "" {
		return Pattern{}, errNotOneCommand
	}
	var p Pattern
	for _, arg := range call.Args {
		markWildcards(arg)
		w := readWord(arg)
		if strings.Contains(w.text, unknownPart) {
			return Pattern{}, errNotOneCommand
		}
		if found := misplacedIn(arg); found != "" && !approving {
			return Pattern{}, fmt.Errorf("%+q would only match itself; write plain words with * for any text, and for several, write a list; to match it, quote it", found)
		}
		p.words = append(p.words, compileWord(w.text))
	}
	if approving && p.words[0].matchesAnyWord() {
		return Pattern{}, errors.New("an approve rule must name the program, not match every one")
	}
	p.literal = !slices.ContainsFunc(p.words, func(w wordPattern) bool { return w.wild != nil })
	p.program = compileWord(programName(p.words[0].text))
	for _, w := range p.words[1:] {
		if !w.matchesAnyWord() { // "git push *" is surely meant to catch "git push" too
			p.rest = append(p.rest, w)
		}
	}
	return p, nil
}

// misplaced matches what was surely not meant as itself. In order: the comma of a list, the
// shell's other wildcards, a prompt, a placeholder, and what a word processor makes of dashes,
// quotes and spaces.
var misplaced = regexp.MustCompile(`,$|\?|\[.+\]|\{.*,.*\}|^\$$|^\.\.\.$|…|^-?[–—−]|[“”‘’„\p{Zs}\p{Cf}]`)

// misplacedIn returns such text from the unquoted parts of a word, or "".
func misplacedIn(w *syntax.Word) string {
	for _, part := range w.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			if _, bare := unescape(literal.Value, false); misplaced.MatchString(bare) {
				return misplaced.FindString(bare)
			}
		}
	}
	return ""
}

var escapeOrStar = regexp.MustCompile(`(?s)\\.|\*`)

// markWildcards puts star in place of each "*" that is neither quoted nor escaped.
func markWildcards(w *syntax.Word) {
	for _, part := range w.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			literal.Value = escapeOrStar.ReplaceAllStringFunc(literal.Value, func(found string) string {
				if found == "*" {
					return star
				}
				return found
			})
		}
	}
}
