// Package shell reads a shell command for the policy's "command" patterns. It runs nothing.
//
// A script is read in two ways. To be approved it must be plain (plain.go), so that its words
// are exactly what the shell will run. To be refused it is searched as widely as can be
// (search.go), since a shell has many ways to say one thing.
package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScriptBytes bounds the parser, which recurses once for each level of nesting.
	maxScriptBytes = 64 << 10
	// maxNesting is how many times over a script is read inside another's argument.
	maxNesting = 4
)

var errTooLong = errors.New("the script is too long")

// Script is a parsed shell command. It is never modified.
type Script struct {
	// Obstacle names what keeps the script from being plain, as in "a redirection", or is empty.
	Obstacle string

	commands []command // every simple command, wherever it stands
	// handedOn are the commands of the scripts that those give to another shell.
	handedOn []command
	// unreadable is set if a part could not be parsed. Its commands are then only a guess.
	unreadable bool
}

// command is the words of one simple command.
type command []word

// word is one argument, without its quotes.
type word struct {
	text string
	// varies is set if the shell works the word out as it runs. In text, unknownPart then
	// stands for each variable or substitution.
	varies bool
	// program is text as the name of a program: see programName.
	program string
}

// unknownPart still varies when the word is itself read as a script.
const unknownPart = "${_}"

func (c command) String() string {
	texts := make([]string, len(c))
	for i, w := range c {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}

// Parse reads a script as bash would.
func Parse(text string) *Script {
	s := &Script{}
	file, err := parse(text)
	if err != nil {
		s.Obstacle = "text that cannot be read as a shell command"
	} else {
		s.Obstacle = obstacle(text, file)
	}
	s.commands = s.gather(text, file, maxNesting)
	return s
}

func parse(text string) (*syntax.File, error) {
	if len(text) > maxScriptBytes {
		return nil, errTooLong
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	return file, nil
}

// readWord removes a word's quotes.
func readWord(w *syntax.Word) word {
	var text, unquoted strings.Builder
	varies := false
	var read func(parts []syntax.WordPart, inQuotes bool)
	read = func(parts []syntax.WordPart, inQuotes bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				value, bare := unescape(part.Value, inQuotes)
				text.WriteString(value)
				unquoted.WriteString(bare)
				continue
			case *syntax.SglQuoted:
				text.WriteString(singleQuoted(part))
			case *syntax.DblQuoted:
				read(part.Parts, true)
			default:
				text.WriteString(unknownPart)
				varies = true
			}
			unquoted.WriteByte(quotedText)
		}
	}
	read(w.Parts, false)
	return newWord(text.String(), varies || expands.MatchString(unquoted.String()))
}

func newWord(text string, varies bool) word {
	return word{text: text, varies: varies, program: programName(text)}
}

// quotedText stands for quoted text among a word's unquoted characters.
const quotedText = '_'

// unescape removes the backslashes from literal text. In bare, what they or the quotes
// protect is replaced by quotedText.
func unescape(literal string, inQuotes bool) (value, bare string) {
	var all, unquoted []byte
	for i := 0; i < len(literal); i++ {
		escaped := literal[i] == '\\' && i+1 < len(literal) && (!inQuotes || strings.IndexByte("$`\"\\", literal[i+1]) >= 0)
		if escaped {
			i++
		}
		all = append(all, literal[i])
		if escaped || inQuotes {
			unquoted = append(unquoted, quotedText)
		} else {
			unquoted = append(unquoted, literal[i])
		}
	}
	return string(all), string(unquoted)
}

// singleQuoted returns the text of '…', or of $'…' with its escapes resolved.
func singleQuoted(part *syntax.SglQuoted) string {
	if !part.Dollar {
		return part.Value
	}
	// With a nil Config the package would use one that all goroutines share.
	text, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
	return text
}

// programName gives one name to a program however it is called: by its path, or, as macOS
// and Windows allow, in another letter case.
func programName(text string) string {
	return strings.TrimSuffix(strings.ToLower(text[strings.LastIndexAny(text, `/\`)+1:]), ".exe")
}
