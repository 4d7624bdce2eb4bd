package review

import (
	"net/url"
	"strings"

	"gaterelay/internal/approval"
)

// pressField lets one button send several fields, which HTML alone does not. Its value is
// those fields, URL-encoded, and they replace the form's own fields of the same names.
const pressField = "press"

// button is a choice on a page, and all that pressing it does.
type button struct {
	Name, Value string
	Label, Tag  string
	Effect      string
	Class       string
}

// The classes of button. Only the narrowest way to allow is ever primary.
const (
	primaryClass = "primary"
	allowsClass  = "allows"
	refusesClass = "refuses"
)

// choiceButton sends an outcome alone.
func choiceButton(c approval.Choice) button {
	return button{Name: "outcome", Value: string(c.Outcome), Label: c.Label, Tag: c.Tag, Effect: c.Effect, Class: classOf(c.Outcome)}
}

// pressButton sends an outcome together with other fields.
func pressButton(outcome approval.Outcome, fields url.Values, label, effect string) button {
	fields.Set("outcome", string(outcome))
	return button{Name: pressField, Value: fields.Encode(), Label: label, Effect: effect, Class: classOf(outcome)}
}

// manyButton decides exactly these requests, whatever else is ticked. If it refuses, a page that
// says how many comes first.
func manyButton(outcome approval.Outcome, ids []string, label, effect string) button {
	fields := idsField(ids)
	if !outcome.Allows() {
		fields.Set("confirm", "first")
	}
	return pressButton(outcome, fields, label, effect)
}

func idsField(ids []string) url.Values { return url.Values{"id": {strings.Join(ids, " ")}} }

func classOf(o approval.Outcome) string {
	if o.Allows() {
		return allowsClass
	}
	return refusesClass
}

const (
	// maxIDs is the most requests that one page shows, and so that one press decides.
	maxIDs = 2000
	// maxIDBytes lets a form carry a page's ids twice, as ticks and in a button, within
	// httpx.MaxBody. Only ids that are far longer than a guard's usual ones reach it.
	maxIDBytes = 384 << 10
)

// idBudget counts the ids that a page puts in its form. The zero value has counted none.
type idBudget struct{ ids, bytes int }

// take counts an id if the form has room for it.
func (b *idBudget) take(id string) bool {
	size := 2*len(url.QueryEscape(id)) + len("%2B") // at least its size when escaped twice
	if b.ids == maxIDs || b.bytes+size > maxIDBytes {
		return false
	}
	b.ids, b.bytes = b.ids+1, b.bytes+size
	return true
}
