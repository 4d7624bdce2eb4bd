package approval

// Share is the fraction of one message that a request needs, in this and every later state.
type Share struct {
	Entry  float64 // on a line of its own
	Repeat float64 // on the line of another request that is the same call; at most Entry

	// Context is the text of the entry beside its preview, or empty if it has none. A digest
	// whose entries all have one context says it once, and each further entry is shorter by
	// Saving, which is at most Entry less Repeat.
	Context string
	Saving  float64
}

// The parts of a message that are set aside for what is not an entry.
const (
	// NoticeRoom is the part of a Notice that its entries may fill. The rest is for More.
	NoticeRoom = 0.7
	// CountsRoom is what a digest's counts need, beside the Entry of one counted request.
	CountsRoom = 0.08
)

// Packing adds up the Shares of a digest's entries, to tell when it is full. Set Room,
// and leave the rest zero.
type Packing struct {
	// Room is the part of the message that is left. Only the first entry can take it below zero.
	Room float64

	lines   map[Sameness]float64 // what each call's line has taken, beyond its repeats
	context string               // that of every entry so far, or empty
	saved   float64              // by saying that context once
}

// usualLines is about how many calls a full digest lists.
const usualLines = 20

// Add takes room for a request, and reports whether there was enough. The first always fits.
func (p *Packing) Add(call Sameness, s Share) bool {
	first := p.lines == nil
	if first {
		p.lines, p.context = make(map[Sameness]float64, usualLines), s.Context
	}
	taken, hasLine := p.lines[call]
	line := max(taken, s.Entry-s.Repeat) // a longer link may come to stand for the others
	context, saved := p.context, p.saved
	switch {
	case first, hasLine:
	case context != "" && context == s.Context:
		saved += s.Saving
	default:
		context, saved = "", 0
	}

	needed := s.Repeat + (line - taken) - (saved - p.saved)
	if needed > p.Room && !first {
		return false
	}
	p.Room, p.context, p.saved = p.Room-needed, context, saved
	if call.call != (CallKey{}) { // or else it is the same as no other
		p.lines[call] = line
	}
	return true
}
