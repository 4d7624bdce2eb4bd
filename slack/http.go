package slack

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/card"
	"gaterelay/internal/httpx"
)

// errorCode is the shape of Slack's codes. Anything else may echo our request.
var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// httpClient makes slack-go's HTTP calls and judges their answers, because slack-go takes
// `{}` for a success, drops Retry-After in places, and decodes the whole echoed message.
type httpClient struct {
	client *http.Client
	token  string
	card   *card.Card // the message that is being sent, if any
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

// read decodes an answer. The echo of a posted message is nearly all of one, and is left
// unread if what comes before it is a whole success.
func (e *envelope) read(body []byte) error {
	if head, _, found := bytes.Cut(body, []byte(`,"message":{`)); found {
		if json.Unmarshal(append(slices.Clip(head), '}'), e, lenient) == nil && e.OK && e.TS != "" && e.Channel != nil {
			return nil
		}
		*e = envelope{}
	}
	return json.Unmarshal(body, e, lenient)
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
	sent := spareDrafts.Get().(*draft)
	if c.card != nil {
		if err := sent.addBlocks(req, *c.card); err != nil {
			return nil, err
		}
	}
	// slack-go puts the token in the body. Slack reads either place, but its emulators only this one.
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := httpx.Fetch(c.client, req)
	if err != nil {
		return nil, err
	}
	defer httpx.Recycle(resp.Body)
	var answer envelope
	if answer.read(resp.Body) != nil || !answer.OK || resp.Status != http.StatusOK {
		r := &refusal{status: resp.Status}
		if errorCode.MatchString(answer.Error) {
			r.code = answer.Error
		}
		r.retryAfter, _ = time.ParseDuration(resp.Header.Get("Retry-After") + "s")
		return nil, r
	}
	sent.recycle()
	body, err := json.Marshal(answer, lenient)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(body))}, nil
}
