package review

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/relay"
)

// MaxReason is the most characters that a reason or a note may have.
const MaxReason = 500

// Form is a posted choice. Nothing in it has been checked against a request.
type Form struct {
	Token        string
	Outcome      approval.Outcome
	Reason       string
	Grant, Block approval.Span
	IDs          []string       // the requests to decide, besides any in the URL
	Ticked       []string       // the inbox's ticks, which are the IDs unless the button named its own
	End          string         // the id of a grant or block to end
	Agent        relay.AgentRef // whom to block, on the inbox's pages
	// Confirm asks for a page that says how many requests this refuses, in place of refusing them.
	Confirm bool

	size int // of the body
}

// ReadForm reads a choice from the body of a POST, never from its URL. On
// failure it has answered the request, and reports false.
func ReadForm(w http.ResponseWriter, r *http.Request) (Form, bool) {
	// The limit leaves room for a reason far past MaxReason, so that it can be handed back.
	body, ok := httpx.ReadUnverifiedBody(w, r, unreadableBody)
	if !ok {
		return Form{}, false
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/x-www-form-urlencoded" {
		WriteResult(w, http.StatusUnsupportedMediaType, Result{Notice: nothingDecided("Send the form as application/x-www-form-urlencoded.")})
		return Form{}, false
	}
	form, err := parseForm(string(body))
	if err != nil {
		WriteResult(w, http.StatusBadRequest, Result{Notice: nothingDecided("The form was refused because " + err.Error() + "."), Typed: form.Reason})
		return Form{}, false
	}
	return form, true
}

// parseForm returns the reason even with an error, so that it can be handed back.
func parseForm(body string) (Form, error) {
	fields, err := url.ParseQuery(body)
	pressed, pressErr := url.ParseQuery(fields.Get(pressField))
	// A browser counts a line break as one character and sends it as two.
	reason := strings.ReplaceAll(fields.Get("reason"), "\r\n", "\n")
	form := Form{Reason: strings.ToValidUTF8(strings.TrimSpace(reason), "\uFFFD"), size: len(body)}
	if err != nil || pressErr != nil {
		return form, errors.New("it is not valid URL encoding, or has too many fields") // err would quote the body
	}
	form.Ticked = idsIn(fields)
	maps.Copy(fields, pressed)
	for _, name := range []string{"token", "outcome", "reason", "grant", "block", "end", "source", "agent", "of", pressField} {
		if len(fields[name]) > 1 {
			return form, fmt.Errorf("it has more than one %s", name)
		}
	}
	ids := idsIn(fields)
	if len(ids) > maxIDs {
		return form, fmt.Errorf("it names %d requests, and one press decides at most %d", len(ids), maxIDs)
	}
	form.Token, form.Outcome, form.IDs, form.End = fields.Get("token"), approval.Outcome(fields.Get("outcome")), ids, fields.Get("end")
	form.Grant, form.Block = approval.Span(fields.Get("grant")), approval.Span(fields.Get("block"))
	form.Agent, form.Confirm = agentIn(fields), fields.Has("confirm")
	return form, nil
}

// idsIn returns a form's ids, of which each field may hold several.
func idsIn(fields url.Values) []string {
	return slices.Collect(strings.FieldsSeq(strings.Join(fields["id"], " ")))
}

// mistake says what the person must change before the form can count. It is empty if nothing.
func (f Form) mistake() string {
	if length := utf8.RuneCountInString(f.Reason); length > MaxReason {
		return fmt.Sprintf("What you typed has %d characters, and the limit is %d. Shorten it and choose again.", length, MaxReason)
	}
	if len(f.IDs) > 0 && (f.Grant != "" || f.Block != "") {
		return "A grant is made on one request and a block on one agent, and this form names several."
	}
	return ""
}

// unreadableBody answers a form that did not arrive whole.
func unreadableBody(w http.ResponseWriter, status int, _ string) {
	why := "The form did not arrive whole, as can happen on a weak connection. Reload this page to send it again, with what you typed."
	if status == http.StatusRequestEntityTooLarge {
		why = fmt.Sprintf("The form is too large. Go back, and shorten what you typed to %d characters.", MaxReason)
	}
	WriteResult(w, status, Result{Notice: nothingDecided(why)})
}
