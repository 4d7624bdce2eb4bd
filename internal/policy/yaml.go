package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds the keys and list items that are read from one file. Aliases and merge
// keys can make a small file stand for billions; one written out in full has fewer.
const maxNodes = 2_000_000

// reader takes typed values out of YAML nodes. Where one is wrong it notes the problem
// and returns a zero value, so that reading goes on. A nil node is an absent key.
type reader struct {
	problems
	nodesRead int
}

// withinLimit counts the children of n, which are about to be read, against maxNodes.
func (r *reader) withinLimit(n *yaml.Node) bool {
	if r.nodesRead <= maxNodes {
		r.nodesRead += len(n.Content) + 1
	}
	return r.nodesRead <= maxNodes
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries returns a mapping's keys and values, each key once. It follows merge keys
// ("<<: *defaults") as YAML defines them: the mapping's own keys win, then those of
// the mapping that is merged first.
func (r *reader) entries(n *yaml.Node, what string) []entry {
	if n == nil {
		return nil
	}
	var entries []entry
	present, visited := map[string]bool{}, map[*yaml.Node]bool{}
	var gather func(n *yaml.Node, what string)
	gather = func(n *yaml.Node, what string) {
		if n.Kind != yaml.MappingNode {
			r.failf(n.Line, "%s must be a mapping of keys to values", what)
			return
		}
		if visited[n] || !r.withinLimit(n) { // a second visit could add nothing, and might never end
			return
		}
		visited[n] = true
		var merged []*yaml.Node
		lines := map[string]int{}
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := resolve(pair[0]), resolve(pair[1])
			switch {
			case lines[key.Value] > 0:
				r.failf(key.Line, "%q is already set on line %d", key.Value, lines[key.Value])
				continue
			case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = r.sequence(value, "<<")
			case key.ShortTag() == "!!merge":
				merged = []*yaml.Node{value}
			case !present[key.Value]:
				present[key.Value] = true
				entries = append(entries, entry{key, value})
			}
			lines[key.Value] = key.Line
		}
		for _, other := range merged {
			gather(other, `what "<<" merges`)
		}
	}
	gather(n, what)
	return entries
}

// mapping holds a YAML mapping's values by key.
type mapping map[string]*yaml.Node

// mapping reads a mapping that may hold only the known keys.
func (r *reader) mapping(n *yaml.Node, what string, known ...string) mapping {
	return r.byKey(r.entries(n, what), what, known...)
}

func (r *reader) byKey(entries []entry, what string, known ...string) mapping {
	values := mapping{}
	for _, e := range entries {
		if slices.Contains(known, e.key.Value) {
			values[e.key.Value] = e.value
		} else {
			r.failf(e.key.Line, "unknown key %q in %s; %s", e.key.Value, what, advise(e.key.Value, known))
		}
	}
	return values
}

func (r *reader) require(n *yaml.Node, values mapping, what string, keys ...string) {
	for _, key := range keys {
		if n.Kind == yaml.MappingNode && values[key] == nil {
			r.failf(n.Line, "%s needs %q", what, key)
		}
	}
}

func (r *reader) sequence(n *yaml.Node, what string) []*yaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		r.failf(n.Line, `%s must be a list, with "- " before each entry`, what)
		return nil
	}
	if !r.withinLimit(n) {
		return nil
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = resolve(item)
	}
	return items
}

// scalar reports whether n is one value. Callers read n.Value, the text as it
// was written, so an unquoted Discord id never passes through a number.
func (r *reader) scalar(n *yaml.Node, key string) bool {
	switch {
	case n == nil:
	case n.Kind != yaml.ScalarNode:
		r.failf(n.Line, "%s takes a plain value here, not a list or a mapping", key)
	case n.Style&yaml.TaggedStyle != 0 && n.ShortTag() != "!!str":
		r.failf(n.Line, `%s: YAML reads a leading "!" as a tag; put the value in quotes`, key)
	case n.Style&yaml.DoubleQuotedStyle != 0 && hasUnprintable(bracketed.ReplaceAllString(n.Value, "")):
		r.failf(n.Line, `%s %+q holds a control or hidden character: between double quotes YAML reads \b as a backspace, \t as a tab, and so on. `+
			`Use single quotes; to match such a character, keep it in brackets, as in "[\t]"`, key, n.Value)
	case isNull(n) || strings.TrimSpace(n.Value) == "":
		r.failf(n.Line, "%s is empty; give it a value (in quotes if it starts with #) or remove it", key)
	default:
		return true
	}
	return false
}

// hasUnprintable reports whether text holds a control character, an invisible one, or
// a space other than the plain one. In the file, none of them is likely to be meant.
func hasUnprintable(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) })
}

// hasUnprintableInLines is hasUnprintable for text that may have newlines and tabs.
func hasUnprintableInLines(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) && c != '\n' && c != '\t' })
}

// scalars reads one value or a list of them. An empty list is never taken for "anything".
func (r *reader) scalars(values mapping, key string) []*yaml.Node {
	n := values[key]
	items := []*yaml.Node{n}
	if n != nil && n.Kind == yaml.SequenceNode {
		items = r.sequence(n, key)
		if len(items) == 0 {
			r.failf(n.Line, "%s is an empty list; give it a value or remove it", key)
		}
	}
	return slices.DeleteFunc(items, func(item *yaml.Node) bool { return !r.scalar(item, key) })
}

// choice reads one of the options, in any letter case.
func (r *reader) choice(n *yaml.Node, key string, options ...string) string {
	if !r.scalar(n, key) {
		return ""
	}
	if word := strings.ToLower(n.Value); slices.Contains(options, word) {
		return word
	}
	r.failf(n.Line, "%s cannot be %q; %s", key, n.Value, advise(n.Value, options))
	return ""
}

func (r *reader) positive(values mapping, key string) int {
	n := values[key]
	if !r.scalar(n, key) {
		return 0
	}
	number, err := strconv.Atoi(n.Value)
	if err != nil || number < 1 {
		r.failf(n.Line, "%s must be a whole number, 1 or more, not %q", key, n.Value)
		return 0
	}
	return number
}

// parsed reads one value with a parser from outside this file, and notes its error.
func parsed[T any](r *reader, n *yaml.Node, key string, parse func(string) (T, error)) (value T) {
	if !r.scalar(n, key) {
		return value
	}
	value, err := parse(n.Value)
	if err != nil {
		r.failf(n.Line, "%s: %v", key, err)
	}
	return value
}

// timeLayouts all have a zone, but for the date, which means its first moment in UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04Z07:00", time.DateOnly}

// ParseTime reads a moment. A length of time is refused, since it would begin again at every start.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("write a time with its zone, such as 2030-03-04T15:00:00Z or 2030-03-04T17:00:00+02:00, or a date, not %q", text)
}
