package policy

import "gaterelay/relay"

// kind is what a question is about, which decides the fields that it has.
type kind int

const (
	anyKind    kind = iota // in a matcher or a field: either of the others
	toolCall               // has a tool, findings and a preview
	connection             // has a network destination
)

// origin is all that a matcher knows of a question before it reads a field: who
// asks, and about what kind of thing.
type origin struct {
	source relay.Source
	kind   kind
}

// The guards that a policy file can name. A question from any other guard is
// matched by its fields, like theirs.
var (
	gateOrigin     = origin{relay.SourceGate, toolCall}
	wardcellOrigin = origin{relay.SourceWardcell, connection}
	knownOrigins   = []origin{gateOrigin, wardcellOrigin}
)

func originOf(q *relay.Question) origin {
	if q.Network != nil {
		return origin{q.Source, connection}
	}
	return origin{q.Source, toolCall}
}
