package slack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"

	slackgo "github.com/slack-go/slack"
)

// addBlocks adds a message's blocks to the form that slack-go has made of the rest.
// Given them itself, slack-go would copy them five times, which was a fifth of all that
// the relay allocated in a flood.
func addBlocks(req *http.Request, blocks []slackgo.Block) error {
	fields, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	form := formValue(append(fields, "&blocks="...))
	if err := json.NewEncoder(&form).Encode(blocks); err != nil {
		return err
	}
	form = bytes.TrimSuffix(form, []byte(formEscapes['\n'])) // the encoder ends its line

	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(form)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(form))
	return nil
}

// formValue is a form whose last value is being written.
type formValue []byte

// formEscapes is how a form spells each byte.
var formEscapes = func() (escapes [256]string) {
	for b := range escapes {
		escapes[b] = url.QueryEscape(string([]byte{byte(b)}))
	}
	return escapes
}()

func (f *formValue) Write(text []byte) (int, error) {
	size := 0
	for _, b := range text {
		size += len(formEscapes[b])
	}
	form := slices.Grow(*f, size)
	for _, b := range text {
		if escape := formEscapes[b]; len(escape) == 1 {
			form = append(form, escape[0])
		} else {
			form = append(form, escape[0], escape[1], escape[2])
		}
	}
	*f = form
	return len(text), nil
}
