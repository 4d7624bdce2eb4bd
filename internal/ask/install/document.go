package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/atomicfile"
)

// A document is the text of a JSON settings file. It is edited in place, so that every byte
// outside an edit stays as its owner wrote it.
type document []byte

// readDocument takes a missing or empty file for an empty object. It drops a byte order mark,
// with which Codex ignores the file.
func readDocument(path string) (document, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return document("{}\n"), nil
	case !utf8.Valid(text):
		return nil, fmt.Errorf("%s is not saved as UTF-8", path)
	}
	err = jsontext.NewEncoder(new(bytes.Buffer)).WriteValue(text)
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		before := text[:min(int(fault.ByteOffset), len(text))]
		return nil, fmt.Errorf("%s is not JSON at line %d: %w (it may have no comment, trailing comma or repeated name)",
			path, 1+bytes.Count(before, []byte("\n")), fault.Err)
	}
	if err == nil && jsontext.Value(text).Kind() != '{' {
		err = fmt.Errorf("%s does not hold a JSON object", path)
	}
	return text, err
}

// A span is where a value stands in a document.
type span struct{ start, end int }

// find returns the value that a path of names and indexes leads to.
func (d document) find(path []string) (span, bool) {
	at := span{len(d) - len(bytes.TrimLeft(d, " \t\r\n")), len(bytes.TrimRight(d, " \t\r\n"))}
	for _, step := range path {
		child, found := d.children(at)[step]
		if !found {
			return span{}, false
		}
		at = child
	}
	return at, true
}

// children returns an object's values by name, or an array's by index. The document is valid JSON.
func (d document) children(parent span) map[string]span {
	decoder := jsontext.NewDecoder(bytes.NewReader(d[parent.start:parent.end]))
	_, _ = decoder.ReadToken()
	children := map[string]span{}
	for {
		name := strconv.Itoa(len(children))
		if d[parent.start] == '{' && decoder.PeekKind() == '"' {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil { // at the closing bracket
			return children
		}
		end := parent.start + int(decoder.InputOffset())
		children[name] = span{end - len(value), end}
	}
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)\S`)

// set returns the document with a value at path, in the file's own indentation and line endings.
// What leads to it must exist. A new value goes last in its object or array.
func (d document) set(path []string, value jsontext.Value) document {
	unit, newline := "  ", "\n"
	if match := firstIndent.FindSubmatch(d); match != nil {
		unit = string(match[1])
	}
	if bytes.Contains(d, []byte("\r\n")) {
		newline = "\r\n"
	}
	margin := strings.Repeat(unit, len(path))
	var laidOut bytes.Buffer
	_ = json.Indent(&laidOut, value, margin, unit)
	text := laidOut.String()

	at, exists := d.find(path)
	if !exists {
		parent, _ := d.find(path[:len(path)-1])
		if d[parent.start] == '{' {
			text = strconv.Quote(path[len(path)-1]) + ": " + text
		}
		end := len(bytes.TrimRight(d[:parent.end-1], " \t\r\n"))
		if end == parent.start+1 { // it was empty
			at, text = span{end, parent.end - 1}, "\n"+margin+text+"\n"+strings.TrimPrefix(margin, unit)
		} else {
			at, text = span{end, end}, ",\n"+margin+text
		}
	}
	return slices.Concat(d[:at.start], document(strings.ReplaceAll(text, "\n", newline)), d[at.end:])
}

// save replaces the file in one step. If path is a link, it replaces the file that it leads to.
func (d document) save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Opening creates the missing end of a link, and refuses a file that is read-only.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, statErr := file.Stat()
	target, linkErr := filepath.EvalSymlinks(path)
	if err := cmp.Or(statErr, linkErr, file.Close()); err != nil {
		return err
	}
	draft, err := atomicfile.Draft(target, func(draft string) error {
		return errors.Join(os.WriteFile(draft, d, 0o600), os.Chmod(draft, info.Mode().Perm()))
	})
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	return os.Rename(draft, target)
}
