// Package callview lays a call's arguments out as a person would write them: one field a
// line with the deciding ones first, an edit as a diff, and a summary for a line of a list.
// Cards and pages only word it, and cut it to their size.
//
// Every text here is still the agent's, and must be shown through safetext. What keeps one
// field from passing for another is that each is set apart by the card's or the page's own
// markup, never by characters.
package callview

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/arguments"
	"gaterelay/internal/wording"
)

// View is a call's arguments, laid out. Between them its Fields hold all of the preview.
type View struct {
	Fields []Field
	// Decoded is set if the Fields are not simply the preview as it was sent.
	Decoded bool
}

// Field is one value, or one edit.
type Field struct {
	// Name is the value's path, such as lines[0].amount. A key that is not a plain word is in
	// quotes, so whatever follows in brackets, such as "(cut off)", is the relay's own. It is
	// empty for a preview that has no keys.
	Name string
	Form Form
	// Text is the value, unless it is a Diff. Where an Inline string could be taken for
	// something else it is in quotes, so that "20" is told from 20.
	Text  string
	Lines []DiffLine // of a Diff

	role   role
	isPath bool
}

// Form is how a Field is shown.
type Form uint8

// The forms.
const (
	Inline Form = iota // after its name
	Block              // under its name: it is long, or has several lines
	Diff
)

const (
	// maxInline is the most bytes in an Inline field's value.
	maxInline = 80
	// maxPath is the longest path that is repeated in the name of each value under it.
	maxPath = 100
	// maxGroup is the most fields under one member that may stand before its plainer siblings.
	maxGroup = 4
)

// Of lays out a tool's preview, which should be masked. The time is linear in its length.
func Of(tool, preview string) *View {
	args := arguments.Decode(preview)
	switch {
	case args != nil:
	case preview == "":
		return &View{}
	case isPatch(tool, "", preview):
		return &View{Fields: []Field{{Form: Diff, Lines: patchLines(preview), role: roleEdit}}, Decoded: true}
	default:
		return &View{Fields: []Field{{Form: Block, Text: preview, role: roleAction}}}
	}

	l := layout{tool: tool, pairsEdits: !args.Flaws.Has(arguments.RepeatedKey)}
	fields := l.fields("", "", args.Root)
	if args.Rest != "" {
		fields = append(fields, Field{Name: "(not read as JSON)", Form: Block, Text: args.Rest, role: roleContent})
	}
	return &View{Fields: fields, Decoded: true}
}

// layout turns values into fields.
type layout struct {
	tool       string
	pairsEdits bool // not where a repeated key leaves it open which texts are a pair
}

// fields lays out the value at a path, which ends in a key or in an index under that key.
func (l layout) fields(path, key string, v arguments.Value) []Field {
	name := path
	if v.Cut {
		name = strings.TrimPrefix(path+" (cut off)", " ")
	}
	switch {
	case v.Kind == arguments.String && isPatch(l.tool, key, v.Text):
		return []Field{{Name: name, Form: Diff, Lines: patchLines(v.Text), role: roleEdit}}
	case v.Kind == arguments.String && (len(v.Text) > maxInline || strings.Contains(v.Text, "\n")):
		return []Field{newField(name, key, Block, v.Text)}
	case v.Kind == arguments.String && needsQuotes(v.Text):
		return []Field{newField(name, key, Inline, `"`+v.Text+`"`)}
	case v.Kind != arguments.Object && v.Kind != arguments.Array:
		return []Field{newField(name, key, Inline, v.Text)}
	case len(v.Members) == 0, isPlainList(v):
		text := string(appendJSON(nil, v))
		if len(text) <= maxInline {
			return []Field{newField(name, key, Inline, text)}
		}
		count := " (" + wording.Count(len(v.Members), "item") + ")"
		return []Field{newField(strings.TrimSpace(name+count), key, Block, text)}
	case len(path) > maxPath:
		return []Field{newField(name, key, Block, string(appendJSON(nil, v)))}
	case v.Kind == arguments.Object:
		return l.members(path, v.Members)
	}
	var fields []Field
	for i, item := range v.Members {
		fields = append(fields, l.fields(path+"["+strconv.Itoa(i)+"]", key, item)...)
	}
	return fields
}

func newField(name, key string, form Form, text string) Field {
	return Field{Name: name, Form: form, Text: text, role: roleOf(key, text), isPath: slices.Contains(pathKeys, plainName(key))}
}

// members lays out an object, with the members that decide most first. What lies under one
// member stays together.
func (l layout) members(path string, members []arguments.Value) []Field {
	var groups [][]Field
	before, after, isEdit := editIn(members)
	isEdit = isEdit && l.pairsEdits
	for i, m := range members {
		switch {
		case isEdit && i == before:
			name := pathTo(path, m.Name) + " → " + members[after].Name
			groups = append(groups, []Field{{Name: name, Form: Diff, Lines: diffLines(m.Text, members[after].Text), role: roleEdit}})
		case isEdit && i == after:
		default:
			groups = append(groups, l.fields(pathTo(path, m.Name), m.Name, m))
		}
	}
	slices.SortStableFunc(groups, func(a, b []Field) int { return int(roleOfGroup(a)) - int(roleOfGroup(b)) })
	fields := slices.Concat(groups...)
	if path != "" {
		for i := range fields { // the amount of a line is not that of the call
			if fields[i].role < roleEdit {
				fields[i].role = roleOf("", fields[i].Text)
			}
		}
	}
	return fields
}

// roleOfGroup keeps the lines of an order from pushing its total off a card.
func roleOfGroup(fields []Field) role {
	if len(fields) > maxGroup {
		return roleBulk
	}
	return fields[0].role
}

var plainKey = regexp.MustCompile(`^[\pL\pM\pN_$@-]+$`)

func pathTo(path, key string) string {
	if !plainKey.MatchString(key) {
		key = string(appendQuoted(nil, key))
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// needsQuotes reports whether a bare string would pass for another value, or hide where it ends.
func needsQuotes(text string) bool {
	isQuoted := strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`)
	return text == "" || text != strings.TrimSpace(text) || isQuoted || jsontext.Value(text).IsValid()
}

// isPlainList reports whether v is an array of short values that need no escapes. It is one
// field, so that forty recipients do not push a "bcc" off a card.
func isPlainList(v arguments.Value) bool {
	return v.Kind == arguments.Array && !slices.ContainsFunc(v.Members, func(item arguments.Value) bool {
		return len(item.Text) > maxInline || len(item.Members) > 0 || strings.ContainsAny(item.Text, "\"\\\n")
	})
}

// appendJSON writes a value with no more escapes than JSON needs.
func appendJSON(out []byte, v arguments.Value) []byte {
	brackets := "[]"
	switch v.Kind {
	case arguments.String:
		return appendQuoted(out, v.Text)
	case arguments.Object:
		brackets = "{}"
	case arguments.Array:
	default:
		return append(out, v.Text...)
	}
	out = append(out, brackets[0])
	for i, m := range v.Members {
		if i > 0 {
			out = append(out, ", "...)
		}
		if v.Kind == arguments.Object {
			out = append(appendQuoted(out, m.Name), ": "...)
		}
		out = appendJSON(out, m)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // invalid UTF-8 is mended, and is among the call's doubts
	return out
}
