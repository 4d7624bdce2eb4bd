package arguments

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/respell"
)

const (
	byteOrderMark = "\ufeff"
	whiteSpace    = " \t\r\n"
)

// lenient lets the library read on past what is reported as a flaw.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// opening matches a start that only JSON has. A shell's `{ a; }` and `[ "$a" ]` are not among them.
var opening = regexp.MustCompile(`^(?:[\[\s]*\{\s*["}]|\["|\[\s*("[^"]*"|[\d.-]+|true|false|null)\s*,)`)

// isJSON reports whether a text is an object, an array or a string, or plainly starts as one.
func isJSON(text string) bool {
	text = strings.TrimLeft(strings.TrimPrefix(text, byteOrderMark), whiteSpace)
	if text == "" || !strings.Contains(`{["`, text[:1]) {
		return false
	}
	return opening.MatchString(text) || jsontext.Value(text).IsValid(lenient...)
}

// Decode reads a preview as far as it is JSON. It returns nil for one that is not JSON at all.
func Decode(preview string) *Arguments { return decode(preview, maxInner) }

func decode(sent string, innerLeft int) *Arguments {
	if !isJSON(sent) {
		return nil
	}
	text := strings.TrimPrefix(sent, byteOrderMark)
	p := parser{text: text, tokens: jsontext.NewDecoder(strings.NewReader(text), lenient...), innerLeft: innerLeft}
	root, _ := p.value()
	rest := strings.Trim(text[p.kept:], whiteSpace)
	if p.stopped {
		rest = strings.TrimLeft(rest, ","+whiteSpace)
	} else if rest != "" {
		p.flaws |= Malformed
	}
	return &Arguments{Root: root, Rest: respell.Decoded(rest).String(), Flaws: p.flaws, sent: sent}
}

// A parser builds the tree from the library's tokens.
type parser struct {
	text      string
	tokens    *jsontext.Decoder
	innerLeft int

	values  int
	kept    int // the end of the text that the tree holds
	stopped bool
	flaws   Flaws
}

var kinds = map[jsontext.Kind]Kind{'n': Null, 't': Bool, 'f': Bool, '0': Number, '"': String, '[': Array, '{': Object}

// value reads the next value. It reports false if not even the start of one is there.
func (p *parser) value() (Value, bool) {
	next := p.tokens.PeekKind()
	p.values++
	if p.values > MaxValues || (next == '{' || next == '[') && p.tokens.StackDepth() == MaxDepth {
		p.flaws, p.stopped = p.flaws|PastLimit, true
		return Value{}, false
	}
	token, ok := p.token()
	if !ok {
		return p.cutString(token)
	}
	p.kept = int(p.tokens.InputOffset())
	v := Value{Kind: kinds[next]}
	switch v.Kind {
	case Object, Array:
		v.Members = p.members(v.Kind)
		v.Cut = p.stopped
	case String:
		v.Text = p.unquote(token)
		p.checkInner(v.Text)
	default:
		v.Text = token
		v.Cut = v.Kind == Number && strings.IndexAny(p.text[p.kept:], ",]}"+whiteSpace) != 0
	}
	return v, true
}

// members reads to the end of the object or array that has just opened.
func (p *parser) members(of Kind) (members []Value) {
	for !p.stopped {
		if next := p.tokens.PeekKind(); next == '}' || next == ']' {
			if _, ok := p.token(); ok {
				p.kept = int(p.tokens.InputOffset())
			}
			break
		}
		var name string
		if of == Object {
			token, ok := p.token()
			if !ok {
				break
			}
			name = p.unquote(token)
		}
		if member, ok := p.value(); ok {
			member.Name = name
			members = append(members, member)
		}
	}
	if of == Object && repeatsKey(members) {
		p.flaws |= RepeatedKey
	}
	return members
}

// token returns the next token as it is spelled. If there is none, it stops the parser, and
// returns all that is left.
func (p *parser) token() (string, bool) {
	start := int(p.tokens.InputOffset())
	_, err := p.tokens.ReadToken()
	end := int(p.tokens.InputOffset())
	if err != nil {
		flaw := Malformed
		if errors.Is(err, io.ErrUnexpectedEOF) {
			flaw = CutShort
		}
		p.flaws, p.stopped, end = p.flaws|flaw, true, len(p.text)
	}
	return strings.TrimLeft(p.text[start:end], ",:"+whiteSpace), err == nil
}

// cutString keeps the string in which the text ends, if it does end in one. The cut may
// have split an escape.
func (p *parser) cutString(left string) (Value, bool) {
	content, opened := strings.CutPrefix(left, `"`)
	if !opened || closingQuote(content) < len(content) {
		return Value{}, false
	}
	p.flaws, p.kept = p.flaws&^Malformed|CutShort, len(p.text)
	return Value{Kind: String, Text: respell.Decoded(content).String(), Cut: true}, true
}

func (p *parser) unquote(token string) string {
	if content := token[1 : len(token)-1]; !strings.Contains(content, `\`) && utf8.ValidString(content) {
		return content // which shares the preview's memory
	}
	text, err := jsontext.AppendUnquote(nil, token)
	if err != nil {
		p.flaws |= NotUnicode
	}
	return string(text)
}

// checkInner looks for deceit in a string that is JSON itself. That it is broken is no flaw:
// it may be a part of a file.
func (p *parser) checkInner(text string) {
	switch {
	case !isJSON(text):
	case p.innerLeft == 0:
		p.flaws |= PastLimit
	default:
		p.flaws |= decode(text, p.innerLeft-1).Flaws & (RepeatedKey | PastLimit)
	}
}

func repeatsKey(members []Value) bool {
	seen := make(map[string]bool)
	for _, m := range members {
		folded := strings.ToLower(strings.ToUpper(m.Name)) // by way of capitals, so that "ſ" is "s"
		if seen[folded] {
			return true
		}
		seen[folded] = true
	}
	return false
}
