package store

import (
	"bytes"

	"gaterelay/relay"
)

// script builds the statements of one commit. Its room is reused, since a commit is on the
// path from webhook to chat, so they are valid only until reset.
type script struct {
	steps  []statement
	values []any // of all the steps, and then those for the next
	used   int   // how many of them the steps have
	blobs  bytes.Buffer
}

// pass adds values for the next statement.
func (s *script) pass(values ...any) { s.values = append(s.values, values...) }

// run adds a statement, which takes the values passed since the last one, and then these.
func (s *script) run(query string, values ...any) {
	s.pass(values...)
	s.steps, s.used = append(s.steps, statement{query, s.values[s.used:]}), len(s.values)
}

// emptyBlob is not nil, which would be NULL.
var emptyBlob any = []byte{}

// blob returns a copy of text, as the value for a {blob} column.
func (s *script) blob(text string) any {
	if text == "" {
		return emptyBlob
	}
	start := s.blobs.Len()
	s.blobs.WriteString(text)
	return s.blobs.Bytes()[start:]
}

func (s *script) reset() {
	const worthKeeping = 4096
	if clear(s.values); cap(s.values) > worthKeeping {
		s.values = nil
	}
	s.steps, s.values, s.used = relay.Emptied(s.steps), s.values[:0], 0
	reuse(&s.blobs)
}

// reuse empties a buffer and keeps its room, unless a large request has made it large.
func reuse(buffer *bytes.Buffer) {
	const worthKeeping = 256 << 10
	if buffer.Reset(); buffer.Cap() > worthKeeping {
		*buffer = bytes.Buffer{}
	}
}
