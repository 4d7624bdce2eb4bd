package longpoll

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"gaterelay/internal/httpx"
)

// URLVariable is the setting that holds the relay's address, for every asker.
const URLVariable = "RELAY_URL"

// Caller makes single calls to one part of a relay. It is safe for concurrent use.
type Caller struct {
	URL    *url.URL // from ParseURL
	Part   string   // the path under which all its calls go, for an error to name
	Secret string   // sent as a bearer token
	// Rejected is the error for a secret that the relay does not know.
	Rejected error
	HTTP     *http.Client
}

// ParseURL checks a relay's address. It never quotes it, since it may hold a password.
func ParseURL(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	switch {
	case err != nil, base.Hostname() == "", base.Scheme != "https" && base.Scheme != "http":
		return nil, errors.New(URLVariable + " is not an address like https://relay.example.com")
	case base.User != nil, base.RawQuery != "", base.Fragment != "":
		return nil, errors.New(URLVariable + " must have no user name, query or fragment")
	case base.Scheme == "http" && !httpx.IsLoopback(strings.ToLower(base.Hostname())):
		return nil, errors.New(URLVariable + " must be https, since plain http beyond loopback would expose the secret and the answers")
	}
	return base, nil
}

// Call is one HTTP request.
type Call struct {
	Method string
	Path   string
	Query  url.Values
	Body   any // encoded as JSON, unless it is nil
}

// Refusal is the error for an answer that is not a success.
type Refusal struct {
	Status int
	Detail string // of the problem document, if there was one
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return fmt.Sprintf("the relay answered %d", r.Status)
	}
	return fmt.Sprintf("the relay answered %d: %.300q", r.Status, r.Detail)
}

// Do makes a call, and returns the body of a success. Insist and Await know which of its
// errors may pass.
func (c *Caller) Do(ctx context.Context, call Call) ([]byte, error) {
	var body bytes.Buffer
	if call.Body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(call.Body); err != nil {
			return nil, err
		}
	}
	address := c.URL.JoinPath(call.Path)
	address.RawQuery = call.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, call.Method, address.String(), &body)
	if err != nil {
		return nil, unreachable(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	request.Header.Set("Content-Type", "application/json")
	response, err := httpx.Fetch(c.HTTP, request)
	if err != nil {
		return nil, unreachable(err)
	}
	return response.Body, c.failure(response)
}

// Unreadable is the error for a success whose body is not what the relay sends.
func (c *Caller) Unreadable() error {
	return fmt.Errorf("the relay's answer is unreadable; check that %s leads to the relay, with no sign-in on %s", URLVariable, c.Part)
}

func unreachable(err error) error {
	return outage{errors.New("the relay is unreachable: " + httpx.Describe(err))}
}

// failure returns nil for a success. While the relay is away a proxy may answer almost anything,
// even 404 if it drops the route, but it does not write the relay's problem documents.
func (c *Caller) failure(response httpx.Response) error {
	var problem httpx.Problem
	_ = json.Unmarshal(response.Body, &problem) // any other body leaves it empty
	refusal, fromRelay := &Refusal{response.Status, problem.Detail}, problem.Detail != ""
	switch status := response.Status; {
	case status == http.StatusOK, status == http.StatusNoContent:
		return nil
	case status == http.StatusUnauthorized:
		return c.Rejected
	case status == http.StatusNotFound && !fromRelay:
		return outage{fmt.Errorf("the relay's address answered 404: check %s, and that any proxy passes %s on", URLVariable, c.Part)}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests && !fromRelay:
		return outage{refusal}
	}
	return refusal
}
