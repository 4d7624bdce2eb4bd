package outbox

import "gaterelay/internal/approval"

// textFallback decides whether the next attempt at a message leaves out the agent's
// text on suspicion. A filtering proxy can answer anything to a text that it dislikes,
// and one such message must not block its channel. So every other attempt at a message
// that keeps failing goes without the text, and if that is taken, an edit tries once to
// put the text back.
//
// A platform that names the text as the cause needs no guessing: see Posting.Minimal.
type textFallback struct {
	state    textState
	failures int // in a row, of a class that the text may have caused
}

type textState uint8

const (
	fullText      textState = iota
	probing                 // the next attempt goes without the text
	restoring               // that worked, and the next attempt puts the text back
	probingAtLast           // that failed too; if going without works again, it stays so
)

func (t *textFallback) leftOut() bool { return t.state == probing || t.state == probingAtLast }

func (t *textFallback) failed(failure *approval.ChatError) {
	if failure.Class != approval.ClassRetry && failure.Class != approval.ClassChannel {
		return
	}
	t.failures++
	suspect := t.failures >= 3 || t.failures >= 2 && failure.MaybeBody
	switch {
	case t.state == probing:
		t.state = fullText
	case t.state == probingAtLast:
		t.state = restoring
	case suspect && t.state == fullText:
		t.state = probing
	case suspect:
		t.state = probingAtLast
	}
}

// succeeded reports whether an edit should now put the text back.
func (t *textFallback) succeeded() (restore bool) {
	restore = t.state == probing
	*t = textFallback{}
	if restore {
		t.state = restoring
	}
	return restore
}
