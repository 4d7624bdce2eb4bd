package policy

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/arguments"
	"gaterelay/internal/policy/condition"
	"gaterelay/internal/policy/shell"
)

// commandField is the argument that "command" reads.
const commandField = "command"

// input is one question in the forms that patterns see. It lives for one evaluation. Each
// function works out its form when a rule first needs it, and only once.
type input struct {
	question   *approval.Question
	source     Source
	values     [fieldCount]string // but for the findings, of which there are several
	foldedTool string

	args           func() *arguments.Arguments
	sentAndDecoded func() []string // the readings of the preview that an approve rule must all match
	previews       func() []string // and those of which any other must match one
	paths          func() []string
	commands       func() commands
	doubts         func() approval.Doubts
	longestValue   func() int  // in characters
	climbs         func() bool // the directory or one of the values does
	// asShown is the call as conditions see it. In asKnown, a value to distrust cannot be read.
	asShown, asKnown func() *condition.Call
}

func newInput(q *approval.Question, source Source, now time.Time) *input {
	source.Kind = kindOf(q)
	in := &input{question: q, source: source, foldedTool: foldCase(q.Tool)}
	in.values[fieldAgent], in.values[fieldRun], in.values[fieldTool] = q.Agent, q.Run, q.Tool
	if n := q.Network; n != nil {
		in.values[fieldHost] = n.Host
		in.values[fieldPort] = strconv.Itoa(n.Port)
		in.values[fieldProtocol] = strings.ToLower(n.Protocol)
		in.values[fieldMethod] = strings.ToUpper(n.Method)
		in.values[fieldPath] = n.Path
		in.values[fieldZone] = n.Zone
	}
	in.args = sync.OnceValue(func() *arguments.Arguments { return arguments.Decode(q.Preview) })
	in.sentAndDecoded = sync.OnceValue(func() []string { return slices.Compact([]string{q.Preview, cmp.Or(in.args().Decoded(), q.Preview)}) })
	in.previews = sync.OnceValue(func() []string { return previewReadings(q.Preview, in.args()) })
	in.paths = sync.OnceValue(func() []string { return pathReadings(in.values[fieldPath]) })
	in.commands = sync.OnceValue(func() commands { return readCommands(q.Preview, in.args()) })
	in.doubts = sync.OnceValue(q.Doubts)
	in.longestValue = sync.OnceValue(func() (longest int) {
		for text := range in.args().Texts {
			longest = max(longest, utf8.RuneCountInString(text))
		}
		return longest
	})
	in.climbs = sync.OnceValue(func() bool {
		return climbs(q.Directory) || slices.ContainsFunc(slices.Collect(in.args().Texts), climbs)
	})
	in.asShown = sync.OnceValue(func() *condition.Call {
		return condition.NewCall(q, in.args(), now, func(string) error { return nil })
	})
	in.asKnown = sync.OnceValue(func() *condition.Call { return condition.NewCall(q, in.args(), now, in.distrust) })
	return in
}

// evaluate reports whether a condition holds. A value can mislead it in two ways. What is left
// of a cut one may make it false, where the rest would have made it true. And a path such as
// docs/../secrets seems to be where it is not, so then only a rule that refuses may trust a "true".
func (in *input) evaluate(c *condition.Condition, refusing bool) (bool, error) {
	holds, err := c.Holds(in.asShown())
	switch {
	case err != nil, holds && refusing:
	case in.climbs(), !holds && in.mayBeIncomplete():
		return c.Holds(in.asKnown())
	}
	return holds, err
}

func (in *input) mayBeIncomplete() bool { return !in.source.Direct && in.doubts().Has(incompleteMarks) }

const incompleteMarks = approval.DoubtCut | approval.DoubtDots | approval.DoubtRedacted

// distrust says why a condition may be wrong about a value, or returns nil.
func (in *input) distrust(value string) error {
	switch {
	case climbs(value):
		return errors.New("a path that it reads has a .. in it")
	case in.mayBeIncomplete() && approval.DoubtsIn(value).Has(incompleteMarks):
		return errors.New("a value that it reads looks cut off or masked")
	}
	return nil
}

// climbs reports whether a value, taken for a path or a URL, has ".." as a step.
func climbs(value string) bool {
	value = percentDecode(value)
	return strings.Contains(value, "..") && slices.Contains(strings.Split(plainSegments(value), "/"), "..")
}

// previewReadings returns, once each, the preview as it was sent and every other reading of
// its JSON, and all of those with each run of white space as one space.
func previewReadings(sent string, args *arguments.Arguments) []string {
	readings := map[string]bool{sent: true, singleSpaced(sent): true}
	for reading := range args.Readings {
		readings[reading], readings[singleSpaced(reading)] = true, true
	}
	return slices.Collect(maps.Keys(readings))
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// foldCase goes through upper case, so that a long s is an s, as it is to a host that ignores case.
func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// commands is what a call gives a shell to run. There are several scripts only if a key is repeated.
type commands struct {
	scripts    []*shell.Script
	unreadable bool // there may be more than the scripts show
}

// readCommands parses the field "command", in any letter case as many tools read it, or
// else the whole of a preview that is not a JSON object.
func readCommands(preview string, args *arguments.Arguments) (c commands) {
	switch {
	case args != nil && args.Flaws == 0 && args.Root.Kind == arguments.String:
		return commands{scripts: []*shell.Script{shell.Parse(args.Root.Text)}, unreadable: true}
	case !args.WellFormed() && len(args.Fields()) == 0:
		return commands{scripts: []*shell.Script{shell.Parse(preview)}, unreadable: args != nil}
	}
	c.unreadable = !args.WellFormed()
	for _, f := range args.Fields() {
		switch {
		case !strings.EqualFold(f.Name, commandField):
		case f.Kind == arguments.String:
			c.scripts = append(c.scripts, shell.Parse(f.Text))
		default:
			c.unreadable = true
		}
	}
	return c
}

// Plainest returns the same texts for all the calls that a rule for one of them might match.
// A rule cannot demand exactly one set of findings or the lack of a zone, and one that
// refuses takes the widest reading of a preview or a path.
func Plainest(q *approval.Question) []string {
	n := q.Network
	if n == nil {
		return []string{q.Agent, foldCase(q.Tool), singleSpaced(cmp.Or(arguments.Decode(q.Preview).Decoded(), q.Preview))}
	}
	decoded := n.Path
	for range maxDecodings + 1 {
		decoded = percentDecode(decoded)
	}
	return []string{q.Agent, n.Host, strconv.Itoa(n.Port), n.Protocol, strings.ToUpper(n.Method), strings.ToLower(path.Clean(plainSegments(decoded)))}
}
