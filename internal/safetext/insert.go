package safetext

import "strings"

// maxRows is how many bytes of an INSERT's rows are searched.
const maxRows = 1024

// findInserted hides the strings that an INSERT gives to a column, if the name is one
// in its list: (name, password) VALUES ('ana', '…'), ('bo', '…').
func (sc *scanner) findInserted(name span, k kind) {
	s := sc.text
	after := window(s, name.end, maxJudged)
	next := max(name.end+quoteLength(s, name.end), spelledAt(s, name.end, "`"), spelledAt(s, name.end, "]"))
	if !isOneOf(byteAt(s, skipSpace(s, next)), ",)") {
		return
	}
	before := s[max(0, name.start-maxArgument):name.start]
	open, closing := strings.LastIndexByte(before, '('), strings.IndexByte(after, ')')
	if open < 0 || closing < 0 {
		return
	}
	i := skipSpace(s, name.end+closing+1)
	if !hasPrefixFold(s[i:], "values") {
		return
	}
	i += len("values")
	wanted, column, depth, inString := strings.Count(before[open:], ","), 0, 0, false
	for limit := min(len(s), i+maxRows); i < limit && (inString || s[i] != ';'); i += unitAt(s, i).width {
		switch c := unitAt(s, i).r; {
		case c == '\'':
			if !inString && column == wanted && depth > 0 && isOneOf(s[i-1], "(, N") {
				sc.judge(sc.valueAt(i, k), certain)
			}
			inString = !inString
		case inString:
		case hasPrefixFold(s[i:], "values"): // another statement, which is read in its turn
			return
		case c == '(':
			depth++
		case c == ')':
			depth--
			if depth == 0 {
				column = 0
			}
		case c == ',' && depth == 1:
			column++
		}
	}
}
