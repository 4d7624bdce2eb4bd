package slack

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/httpx"
)

// errorCode is the shape of Slack's codes. Anything else may echo our request.
var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// httpClient makes slack-go's HTTP calls and judges their answers, because slack-go takes
// `{}` for a success, drops Retry-After in places, and reports a message as failed if
// it cannot decode its echo.
type httpClient struct {
	client *http.Client
	token  string
}

// lenient keeps an oddity in the echoed message from hiding a success.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// envelope is all that slack-go gets to see of an answer.
type envelope struct {
	OK      bool           `json:"ok"`
	Error   string         `json:"error,omitempty"`
	Channel jsontext.Value `json:"channel,omitempty"` // an id, or from conversations.info an object
	TS      string         `json:"ts,omitempty"`
	User    string         `json:"user,omitempty"`
	Team    string         `json:"team,omitempty"`
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	code       string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	switch {
	case r.code != "":
		return "Slack answered " + r.code
	case r.status == http.StatusOK:
		return "Slack's answer was unreadable"
	}
	return "Slack answered HTTP " + strconv.Itoa(r.status)
}

func (c httpClient) Do(req *http.Request) (*http.Response, error) {
	// slack-go puts the token in the body. Slack reads either place, but its emulators only this one.
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := httpx.Fetch(c.client, req)
	if err != nil {
		return nil, err
	}
	var answer envelope
	err = json.Unmarshal(resp.Body, &answer, lenient)
	if err != nil || !answer.OK || resp.Status != http.StatusOK {
		r := &refusal{status: resp.Status}
		if errorCode.MatchString(answer.Error) {
			r.code = answer.Error
		}
		r.retryAfter, _ = time.ParseDuration(resp.Header.Get("Retry-After") + "s")
		return nil, r
	}
	body, err := json.Marshal(answer, lenient)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(body))}, nil
}
