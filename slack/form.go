package slack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	slackgo "github.com/slack-go/slack"
)

// addBlocks adds a message's blocks to the form that slack-go has made of the rest.
// Given them itself, slack-go would copy them five times, which was a fifth of all that
// the relay allocated in a flood.
func (f *form) addBlocks(req *http.Request, blocks ...slackgo.Block) error {
	fields, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	*f = append(append(*f, fields...), "&blocks="...)
	if err := json.NewEncoder(f).Encode(blocks); err != nil {
		return err
	}
	body := bytes.TrimSuffix(*f, []byte(formEscapes['\n'])) // the encoder ends its line

	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(body))
	return nil
}

// form is the body of a call. Write adds to its last value.
type form []byte

// formEscapes is how a form spells each byte.
var formEscapes = func() (escapes [256]string) {
	for b := range escapes {
		escapes[b] = url.QueryEscape(string([]byte{byte(b)}))
	}
	return escapes
}()

func (f *form) Write(text []byte) (int, error) {
	body := *f
	for _, b := range text {
		if escape := formEscapes[b]; len(escape) == 1 {
			body = append(body, escape[0])
		} else {
			body = append(body, escape[0], escape[1], escape[2])
		}
	}
	*f = body
	return len(text), nil
}
