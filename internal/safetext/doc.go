// Package safetext makes text that an agent wrote safe to show to a person,
// without changing what it appears to do.
//
// It works in two steps. [Mask] runs once, when the text arrives, and its result
// is what gets stored. The rest runs whenever the text is shown: [Code], [Host],
// [Prose] and [Line] for chat, [Pieces] for a page, and [Flat] and [Cell] for a
// terminal or a spreadsheet. Every alteration leaves a mark in the text, and
// [Changes] lets a card or a page say which marks are the relay's.
//
// To read the masking, start with table.go, which is all that it knows, and then scan.go.
// Package arguments applies it to JSON.
// To read the showing, start with escape.go; hidden.go, lookalike.go and direction.go
// each judge one kind of character, and excerpt.go cuts text to size for chat.
package safetext

// Changes is a set of the ways in which shown text differs from what was sent.
type Changes uint8

const (
	// MaskedSecret means that "[masked N chars]" stands for a likely credential.
	MaskedSecret Changes = 1 << iota
	// CutToFit means that "[N chars cut]" stands for text that had no room.
	CutToFit
	// Defanged means that brackets were added to an address, so that it is no link.
	Defanged
	// EscapedHidden means that an invisible or control character is shown as an escape.
	EscapedHidden
	// EscapedLookAlike means that a character that passes for another is shown as an escape.
	EscapedLookAlike
	// EscapedImitation means that the text itself held what reads as the marker of a
	// mask or a cut. Its opening bracket is shown as \x5b.
	EscapedImitation
)

// Has reports whether c holds any of the changes.
func (c Changes) Has(changes Changes) bool { return c&changes != 0 }
