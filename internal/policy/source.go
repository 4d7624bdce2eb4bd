package policy

import (
	"slices"

	"gaterelay/internal/approval"
)

// Kind is what a question is about, which decides the fields that it has.
type Kind int

// The kinds of question.
const (
	AnyKind    Kind = iota // either of the others
	ToolCall               // has a tool and a preview
	Connection             // has a network destination
)

func (k Kind) overlaps(other Kind) bool { return k == AnyKind || other == AnyKind || k == other }

func kindOf(q *approval.Question) Kind {
	if q.Network != nil {
		return Connection
	}
	return ToolCall
}

// Source is all that a policy knows of a guard.
type Source struct {
	Name  approval.Source
	Kind  Kind // of its questions
	Brief bool // its cards leave the details to the page, unless a route says otherwise
	// Direct is set if the agent itself asks, with no guard between. The relay then sees each
	// call whole and without findings, and an approve rule must name the source to cover it.
	Direct bool
}

// inspects reports whether the source's questions have findings, and a preview that may be cut.
func (s Source) inspects() bool { return s.Kind != Connection && !s.Direct }

var (
	gateSource = Source{Name: approval.SourceGate, Kind: ToolCall}
	// A sandbox's host or path may be a secret.
	wardcellSource = Source{Name: approval.SourceWardcell, Kind: Connection, Brief: true}
	askSource      = Source{Name: approval.SourceAsk, Kind: ToolCall, Direct: true}
)

// sources lists the guards that a policy file can name.
type sources []Source

func (env *Environment) sources() sources {
	return append(sources{gateSource, wardcellSource, askSource}, env.MoreSources...)
}

// named returns the source of that name. One that is not listed cannot be named in a
// match, and is otherwise routed and ruled like the rest, by its questions' fields.
func (ss sources) named(name approval.Source) Source {
	if i := slices.IndexFunc(ss, func(s Source) bool { return s.Name == name }); i >= 0 {
		return ss[i]
	}
	return Source{Name: name}
}

func (ss sources) names() (names []string) {
	for _, s := range ss {
		names = append(names, string(s.Name))
	}
	return names
}
