package safetext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// This file parses the rows of table.go once, at start, and indexes them so that a
// scan passes over an ordinary word with two look-ups.

// A row is a parsed phrase, or what follows NAME in a setting.
type row struct {
	before string // what must stand before it; "^" is the start of a line or a command
	terms  []term
}

// A term is one element of a row.
type term struct {
	form  form
	words []string // of a literal
	first *charset // the bytes that a literal can start with
	slot  slot
	// These say what the row has next to it.
	afterGap, beforeGap, afterOption, beforeValue bool
}

// form is what a term matches.
type form uint8

const (
	literal form = iota
	anyArgument
	anyName
	restOfCommand
	endOfLine
	valueSlot
)

var forms = map[string]form{"*": anyArgument, "NAME": anyName, "...": restOfCommand, "$": endOfLine}

// A slot is what a row has in braces.
type slot struct {
	role        role
	kind        kind // noSecret if it is the name's
	odds        odds
	needsQuotes bool
}

// role is what becomes of the text at a slot. table.go describes each.
type role uint8

const (
	secretSlot role = iota
	sqlSlot
	wordSlot
	blockSlot
	noneSlot
	operandsSlot // from here on, a slot marks a place and reads no value
	columnsSlot
	programSlot
	rereadSlot
	userinfoSlot
	pemSlot
)

var slots = map[string]slot{
	"password": {kind: password}, "secret": {kind: secret}, "key": {kind: randomKey}, "login": {kind: login}, "value": {kind: noSecret},
	"sql": {role: sqlSlot}, "word": {role: wordSlot, kind: noSecret}, "none": {role: noneSlot}, "operands": {role: operandsSlot},
	"block": {role: blockSlot, kind: noSecret}, "program": {role: programSlot}, "reread": {role: rereadSlot},
	"columns": {role: columnsSlot}, "userinfo": {role: userinfoSlot}, "pem": {role: pemSlot},
}

// termSyntax matches a term, with the space before it.
var termSyntax = regexp.MustCompile(`( ?)(\{("?)(\w+)"?(\?*)\}|\{|[^ {]+)`)

// parseTerms panics on a slot that it does not know, so that a slip in the table fails every test.
func parseTerms(text string) []term {
	var terms []term
	for i, part := range termSyntax.FindAllStringSubmatch(text, -1) {
		t := term{form: forms[part[2]], afterGap: part[1] != "", beforeGap: true}
		if slot, ok := slots[part[4]]; ok {
			slot.odds, slot.needsQuotes = certain-odds(len(part[5])), part[3] != ""
			t.form, t.slot = valueSlot, slot
		} else if part[4] != "" {
			panic("safetext: unknown slot in " + text)
		} else if t.form == literal {
			t.words, t.first = strings.Split(part[2], "|"), new(charset)
			if part[2] == "|" {
				t.words = []string{"|"}
			}
			for _, word := range t.words {
				t.first[strings.ToLower(word)[0]], t.first[strings.ToUpper(word)[0]] = true, true
			}
		}
		if i > 0 {
			previous := &terms[i-1]
			previous.beforeGap, previous.beforeValue = t.afterGap, t.form == valueSlot
			t.afterOption = previous.form == literal && previous.first['-']
		}
		terms = append(terms, t)
	}
	return terms
}

// mayStartWith is a quick test that rules out most literals.
func (t *term) mayStartWith(c byte) bool { return t.form != literal || t.first[c] || c == '\\' }

// fitsBefore reports whether the row can start at offset i. A phrase cannot start in the middle of a name.
func (r *row) fitsBefore(s string, i int) bool {
	switch r.before {
	case "^":
		line := strings.TrimRight(s[max(0, i-maxJudged):i], " \t-")
		return line == "" || strings.ContainsRune("\n;|&(\"'", unitBefore(line, len(line)).r) ||
			strings.HasSuffix(line, "sudo") || strings.HasSuffix(line, "/bin/")
	case wordStart:
		if s[i] == '-' {
			return !unitBefore(s, i).isWord() && byteAt(s, i-1) != '-'
		}
		return !alphanumerics[s[i]] || !isOneOf(byteAt(s, i-1), "-_@")
	}
	return strings.HasSuffix(s[:i], r.before) || len(r.before) == 1 && unitBefore(s, i).r == rune(r.before[0])
}

// wordStart is what stands before a phrase that does not say.
const wordStart = `\b`

// A cue is the beginning of a token or of a phrase.
type cue struct {
	text   string
	prefix *prefixRow
	phrase *row
}

type secretName struct {
	text string
	kind kind
}

const buckets = 4093

// bucket hashes three bytes, whatever their case.
func bucket(a, b, c byte) int { return (int(a&0x1f)<<10 | int(b&0x1f)<<5 | int(c&0x1f)) % buckets }

// cuesByStart holds the cues by their first three bytes, and namesByEnd the names,
// longest first, by their last three.
var cuesByStart, namesByEnd, settingRows = indexCues(), indexNames(), parseSettings()

// cuesAt returns the cues that may start at offset i.
func cuesAt(s string, i int) []cue {
	var start [3]byte
	for j := range start {
		start[j] = byteAt(s, i)
		if start[j] == '\\' {
			u := unitAt(s, i)
			start[j], i = byte(u.r), i+u.width-1
		}
		i++
	}
	return cuesByStart[bucket(start[0], start[1], start[2])]
}

// indexCues files a cue of two bytes under every possible third.
func indexCues() *[buckets][]cue {
	var index [buckets][]cue
	add := func(c cue) {
		for third := range byte(32) {
			if len(c.text) < 3 || c.text[2]&0x1f == third {
				b := bucket(c.text[0], (c.text + " ")[1], third)
				index[b] = append(index[b], c)
			}
		}
	}
	for i := range prefixes {
		for text := range strings.FieldsSeq(prefixes[i].prefixes) {
			add(cue{text: text, prefix: &prefixes[i]})
		}
	}
	for _, text := range phrases {
		rest := strings.TrimLeft(text, "^ ")
		phrase := &row{cmp.Or(text[:len(text)-len(rest)], wordStart), parseTerms(rest)}
		for _, word := range phrase.terms[0].words {
			add(cue{text: word, phrase: phrase})
		}
	}
	return &index
}

func parseSettings() []row {
	var rows []row
	for _, text := range settings {
		before, after, _ := strings.Cut(text, "NAME")
		rows = append(rows, row{before, parseTerms(after)})
	}
	return rows
}

func indexNames() *[buckets][]secretName {
	var all []secretName
	for kind, list := range names {
		for text := range strings.FieldsSeq(list) {
			all = append(all, secretName{text, kind})
		}
	}
	slices.SortFunc(all, func(a, b secretName) int { return cmp.Compare(len(b.text), len(a.text)) })
	var index [buckets][]secretName
	for _, name := range all {
		n := len(name.text)
		for first := range byte(32) {
			if n < 3 || name.text[n-3]&0x1f == first {
				b := bucket(first, name.text[n-2], name.text[n-1])
				index[b] = append(index[b], name)
			}
		}
	}
	return &index
}
