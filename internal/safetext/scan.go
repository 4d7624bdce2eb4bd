package safetext

import "strings"

// A cue is text that says that a secret may follow: a token's prefix, the first word of a
// phrase, or a name such as "password".
//
// With every look ahead bounded, a scan stays linear however often a cue repeats.
const (
	// maxJudged is how much of a value decides whether it is a secret.
	maxJudged = 96
	// maxArgument bounds a URL's user and password, and an INSERT's list of columns.
	maxArgument = 256
)

// A scanner finds the credentials in a text in one pass, in three steps:
//
//  1. At each word and symbol it tries the rows of table.go that start there (match.go,
//     tokens.go), and those for a name that ends there (named.go). A row gives a value.
//  2. judge.go says whether the value is a secret, or a name, a variable or a placeholder.
//  3. value.go hides as much of a secret as cannot be syntax.
type scanner struct {
	text   string
	at     int    // the word or symbol that is being looked at
	hidden []span // in no order; they may overlap
	// latest is the value that was hidden last. No cue is sought inside it.
	latest span
	// shapesEnd is how far the text has been checked against shapes.
	shapesEnd int
	quotes    quoteTracker
	waiting   waitingList
	// notSecretAt is the start of the value that the latest {none} ruled out.
	notSecretAt int
	// inOperands and inSQL are set from {operands} and {columns} to the end of their command.
	inOperands, inSQL bool
}

// findCredentials returns what Mask must hide in s, in no order.
func findCredentials(s string) []span {
	sc := scanner{text: s}
	for i := 0; i < len(s); {
		if s[i] == ' ' {
			i++
			continue
		}
		// A new argument starts here, on which a phrase that is past its "..." may go on.
		sc.at = i
		if sc.waiting.count > 0 && (blanks[s[i-1]] || unitBefore(s, i).isQuote()) {
			sc.resumePhrases(i)
		}
		if cues := cuesAt(s, i); cues != nil {
			sc.followCues(cues, i)
		}
		if n := alphanumerics.prefix(s[i:]); n > 0 {
			sc.word(span{i, i + n})
			i += n
		} else {
			i += sc.symbol(i)
		}
		if sc.latest.start <= i { // step over a value that was just hidden
			i = max(i, sc.latest.end)
		}
	}
	return sc.hidden
}

// followCues tries each token and phrase that may start at offset i.
func (sc *scanner) followCues(cues []cue, i int) {
	for _, c := range cues {
		switch rest := sc.text[i:]; {
		case c.prefix != nil:
			if strings.HasPrefix(rest, c.text) {
				sc.findPrefixed(c.prefix, i, i+len(c.text))
			}
		case spelledAt(rest, 0, c.text) > 0 && c.phrase.fitsBefore(sc.text, i):
			sc.follow(match{terms: c.phrase.terms, at: i})
		}
	}
}

// word looks at a run of letters and digits.
func (sc *scanner) word(w span) {
	s := sc.text
	if w.end-w.start >= minRandomWord && w.end > sc.shapesEnd && isRandom(s[w.start:min(w.end, w.start+maxJudged)]) {
		sc.findShapes(w.start)
	}
	if name := nameEnding(s[:w.end]); name != nil && name.kind != noSecret {
		sc.findNamed(name.kind, w.end)
	}
}

// symbol looks at what is no letter or digit, and returns its width.
func (sc *scanner) symbol(i int) int {
	s, u := sc.text, unitAt(sc.text, i)
	switch {
	case u.inURL:
	case u.r == '@' && strings.HasPrefix(s[i:], "@tcp("): // Go's MySQL driver has no scheme
		before := s[max(0, i-maxJudged):i]
		sc.findUserinfo(i - len(before) + strings.LastIndexAny(before, " \t\n\"'") + 1)
	case u.r == ';', u.r == '&':
		sc.inSQL = false
		sc.endCommand(i)
	case u.r == '|', u.r == '\n' && !isContinued(s, i):
		sc.endCommand(i)
	case u.r == '}':
		sc.inSQL = false
	case u.isQuote() && isOneOf(byteAt(s, i+u.width), ",]"): // the end of a string in JSON
		sc.inOperands = false
	}
	return u.width
}

// follow matches a phrase, and judges its value if it fits.
func (sc *scanner) follow(m match) {
	if sc.advance(&m) && m.slot != nil {
		sc.take(&m)
	}
}

// take acts on the slot of a row that fits.
func (sc *scanner) take(m *match) {
	switch m.slot.role {
	case noneSlot:
		sc.notSecretAt = m.value.start
	case operandsSlot:
		sc.inOperands = true
	case columnsSlot:
		sc.inSQL = true
	case programSlot:
		sc.waiting.count = 0
	case rereadSlot:
		sc.quotes.isUnsure = true
	case userinfoSlot:
		sc.findUserinfo(m.at)
	case pemSlot:
		sc.findPrivateKey(m.at)
	default:
		m.value.kind = m.kind
		sc.judge(m.value, m.odds)
	}
}
