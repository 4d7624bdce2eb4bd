// Package arguments reads a call's preview as its tool will: as JSON, whatever the spelling.
// Rules, masks, cards and pages all start from here, so that they see the same call.
//
// Decode gives the values as a tree. What must miss nothing, even in JSON that is broken, goes
// by the leaves in texts.go. Everything takes time in proportion to the text.
package arguments

// The limits of the tree. What lies beyond them is left in Arguments.Rest.
const (
	// MaxDepth is how many objects and arrays may be open at once.
	MaxDepth = 32
	// MaxValues is how many values there may be, at all depths together.
	MaxValues = 50_000
	// maxInner is how many times over JSON is read inside a string of other JSON.
	maxInner = 3
)

// Arguments is a preview that is JSON, or starts as JSON. It is never modified. A nil
// Arguments stands for any other preview, and its methods find nothing.
type Arguments struct {
	// Root is nearly always an Object. It may be an Array or a String.
	Root Value
	// Rest is the text that could not be read into Root, with its escapes resolved.
	Rest  string
	Flaws Flaws

	sent string
}

// Value is one JSON value.
type Value struct {
	// Name is its key, if it is the member of an Object.
	Name string
	// Text is a String as the tool gets it, or a Number, a Bool or Null as it was written.
	Text string
	// Members are an Object's or an Array's, in order. A repeated key is there each time.
	Members []Value
	Kind    Kind
	// Cut is set if the text broke off inside the value, so that this is only its start.
	Cut bool
}

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Flaws is a set of reasons why the tool may get something other than Root.
type Flaws uint8

// The flaws.
const (
	// CutShort means that the text ends before the JSON does.
	CutShort Flaws = 1 << iota
	// Malformed means that something other than JSON stands in it or after it.
	Malformed
	// RepeatedKey means that an object has a key twice, or two that differ only in case.
	// Parsers disagree on which counts.
	RepeatedKey
	// PastLimit means that it is nested too deeply, or has too many values.
	PastLimit
	// NotUnicode means invalid UTF-8 or half of a surrogate pair, which parsers mend differently.
	NotUnicode
)

// Has reports whether f holds any of the flaws.
func (f Flaws) Has(flaws Flaws) bool { return f&flaws != 0 }

// WellFormed reports whether the preview is a whole JSON object, with no flaw.
func (a *Arguments) WellFormed() bool { return a != nil && a.Flaws == 0 && a.Root.Kind == Object }

// Fields returns the members of the top-level object, as far as they could be read.
func (a *Arguments) Fields() []Value {
	if a == nil || a.Root.Kind != Object {
		return nil
	}
	return a.Root.Members
}
