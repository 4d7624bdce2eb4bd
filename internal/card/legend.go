package card

import (
	"slices"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/safetext"
)

const iconCaution = "⚠️"

// legends say how quoted text differs from what was sent. They stand outside code
// style, where the agent cannot write, so they also vouch for the markers inside it.
var legends = []struct {
	change   safetext.Changes
	caution  bool // a sign of deceit, which gets a line of its own
	sentence string
	word     string // for a list with no room to spare
}{
	{safetext.EscapedHidden, true, "Hidden characters are shown as escapes.", "escaped"},
	{safetext.EscapedLookAlike, true, "Look-alike characters are shown as escapes.", "escaped"},
	{safetext.EscapedImitation, true, `The text imitates a mask or a cut; its bracket is shown as \x5b.`, "escaped"},
	{safetext.MaskedSecret, false, "What looks like a credential is masked.", "masked"},
	{safetext.CutToFit, false, "Long text is cut where marked.", "cut"},
	{safetext.Defanged, false, "Addresses are defanged with brackets.", "defanged"},
}

var widestTerseLegend = terseLegend(^safetext.Changes(0))

// changes returns those in the lines so far.
func (c *Card) changes() (changes safetext.Changes) {
	for _, l := range c.Lines {
		for _, s := range l {
			changes |= s.changes
		}
	}
	return changes
}

// doubtsToWarnOf returns why a person should not take a call at face value.
func doubtsToWarnOf(r *approval.Request) approval.Doubts {
	if r.SeenWhole {
		return 0
	}
	return r.Warnings()
}

// unmarked returns the doubts that the legend will not tell of. Hidden characters are among
// them if they are all in what was left out.
func (c *Card) unmarked(doubts approval.Doubts) approval.Doubts {
	if c.changes().Has(safetext.EscapedHidden | safetext.EscapedLookAlike) {
		return doubts &^ approval.MarkedInPlace
	}
	return doubts
}

// addLegend names the changes in the lines so far.
func (c *Card) addLegend(b budget) {
	changes := c.changes()
	if changes == 0 {
		return
	}
	if b.bare {
		c.add(terseLegend(changes))
		return
	}
	var cautions, remarks []string
	for _, legend := range legends {
		switch {
		case !changes.Has(legend.change):
		case legend.caution:
			cautions = append(cautions, legend.sentence)
		default:
			remarks = append(remarks, legend.sentence)
		}
	}
	if len(cautions) > 0 {
		c.add(heading(iconCaution, strings.Join(cautions, " ")))
	}
	c.add(say(strings.Join(remarks, " ")))
}

func terseLegend(changes safetext.Changes) Line {
	var words []string
	for _, legend := range legends {
		if changes.Has(legend.change) {
			words = append(words, legend.word)
		}
	}
	return say("Some text is " + strings.Join(slices.Compact(words), ", ") + ".")
}
