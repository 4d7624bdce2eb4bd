package auditlog

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
)

// appendObject writes an item as one line of JSON.
func appendObject[T any](line []byte, columns []column[T], item *T) []byte {
	separator := `{"`
	for _, c := range columns {
		line, separator = append(append(append(line, separator...), c.name...), `":`...), `,"`
		if c.json != nil {
			line = c.json(line, item)
		} else {
			line = appendJSON(line, c.text(item))
		}
	}
	return append(line, "}\n"...)
}

// appendJSON writes a JSON string in printable ASCII. That is inert in a terminal,
// and a parser still gets the exact text.
func appendJSON(out []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s) // a string always encodes
	for _, r := range string(quoted) {
		if r <= '~' {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
