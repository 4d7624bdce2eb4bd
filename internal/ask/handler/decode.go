package handler

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/wording"
)

// decoding takes a field's name as any language spells it, such as CanStop or canStop. It refuses
// one that it does not know, since a misspelt "timeout" or "lease" would otherwise pass in silence.
var decoding = json.JoinOptions(json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true))

// payload is the body of a POST. Null reads as a field that is left out.
type payload struct {
	ID        string         `json:"id"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Run       string         `json:"run"`
	Directory string         `json:"directory"`
	Purpose   string         `json:"purpose"`
	Timeout   jsontext.Value `json:"timeout"`
	Lease     jsontext.Value `json:"lease"`
	CanStop   bool           `json:"can_stop"`
}

// idSyntax needs no escaping in a path, and leaves out "." and "..", which clients resolve.
var idSyntax = regexp.MustCompile(`^\.*[\w:~-][\w.:~-]*$`)

// decode reads and checks a question, and gives it its defaults. Its arguments come out with no
// spacing and the fewest escapes, so that one call is one text however it was spelled.
func decode(body []byte) (ask.Question, error) {
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return ask.Question{}, errors.New("the body is not UTF-8; encode it as that, and not as UTF-16 or a Windows code page")
	}
	var p payload
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &p, decoding); err != nil {
		return ask.Question{}, explain(err)
	}
	timeout, timeoutErr := duration("timeout", p.Timeout, ask.MinTimeout)
	lease, leaseErr := duration("lease", p.Lease, ask.MinLease)
	if err := cmp.Or(p.check(), timeoutErr, leaseErr, p.Arguments.Format()); err != nil {
		return ask.Question{}, err
	}
	return ask.Question{
		ID: p.ID, Tool: p.Tool, Arguments: []byte(p.Arguments), Run: p.Run, Directory: p.Directory, Purpose: p.Purpose,
		Timeout: cmp.Or(timeout, ask.DefaultTimeout), Lease: lease, CanStop: p.CanStop,
	}, nil
}

func (p *payload) check() error {
	switch {
	case strings.TrimSpace(p.Tool) == "":
		return errors.New("tool is needed: the name of what the agent wants to call")
	case p.Arguments.Kind() == '"':
		return errors.New("arguments must be an object, not a string; if the string holds JSON, parse it first")
	case p.Arguments.Kind() != '{':
		return errors.New("arguments must be an object, which is {} for a call that has none")
	case p.ID != "" && !idSyntax.MatchString(p.ID):
		return errors.New("id may hold only ASCII letters, digits and . _ : ~ -, and not dots alone")
	}
	return cmp.Or(within("id", p.ID, ask.MaxID), within("tool", p.Tool, ask.MaxName), within("run", p.Run, ask.MaxName),
		within("directory", p.Directory, ask.MaxDirectory), within("purpose", p.Purpose, ask.MaxPurpose))
}

func within(field, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s has %d bytes, and may have %d", field, len(text), limit)
	}
	return nil
}

// duration reads a number of seconds, or a string with that or a unit. It is 0 if left out.
func duration(field string, value jsontext.Value, least time.Duration) (time.Duration, error) {
	text := string(value)
	switch value.Kind() {
	case 0, 'n':
		return 0, nil
	case '"':
		_ = json.Unmarshal(value, &text) // the body's decoder has checked it
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		written, _ := wording.ParseDuration(text) // 0 is out of range
		seconds = written.Seconds()
	}
	if inRange := seconds >= least.Seconds() && seconds <= ask.MaxTime.Seconds(); !inRange {
		return 0, fmt.Errorf(`%s must be from %s to 7d, as a number of seconds or a string such as "90s", "5m" or "2h"; or leave it out`, field, least)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// explain words a decoder's error. It quotes no value, only where the fault is.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		field := wrong.JSONPointer.LastToken()
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return fmt.Errorf("%.40q is not a field; they are tool, arguments, id, run, directory, purpose, timeout, lease and can_stop", field)
		case field == "":
			return errors.New("the body must be one JSON object, with tool and arguments")
		}
		return fmt.Errorf("%.40s must be a %s", field, wrong.GoType)
	}
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return errors.New("the body must be one JSON object, with tool and arguments")
	}
	where := fmt.Sprintf("at byte %d", broken.ByteOffset)
	if broken.JSONPointer != "" {
		where += fmt.Sprintf(", in %.100q", strings.TrimPrefix(string(broken.JSONPointer), "/"))
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("a key is there twice %s, so the tool could get either value", where)
	}
	return fmt.Errorf("the body is not valid JSON %s: %w", where, broken.Err)
}
