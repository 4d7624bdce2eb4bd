package slack

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"sync"

	"gaterelay/internal/card"
)

// draft is the memory in which one call's body is put together. It is reused.
type draft struct {
	blocks blocks
	form   []byte
}

var spareDrafts = sync.Pool{New: func() any { return new(draft) }}

// addBlocks adds a card's blocks to the form that slack-go has made of the rest.
// Given them itself, slack-go would copy them five times, which was a fifth of all that
// the relay allocated in a flood.
func (d *draft) addBlocks(req *http.Request, c card.Card) error {
	fields, err := io.ReadAll(req.Body)
	if err != nil {
		return err
	}
	d.blocks.writeCard(c)
	d.form = appendEscaped(append(append(d.form, fields...), "&blocks="...), d.blocks.json)

	body := d.form
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(len(body))
	return nil
}

// recycle is only for a draft that Slack has accepted. After any other answer, net/http
// may still be sending its form.
func (d *draft) recycle() {
	clear(d.blocks.json) // both hold review links
	clear(d.form)
	*d = draft{blocks{json: d.blocks.json[:0]}, d.form[:0]}
	spareDrafts.Put(d)
}

// formEscapes is how a form spells each byte.
var formEscapes = func() (escapes [256]string) {
	for b := range escapes {
		escapes[b] = url.QueryEscape(string([]byte{byte(b)}))
	}
	return escapes
}()

func appendEscaped(form, value []byte) []byte {
	for _, b := range value {
		if escape := formEscapes[b]; len(escape) == 1 {
			form = append(form, escape[0])
		} else {
			form = append(form, escape[0], escape[1], escape[2])
		}
	}
	return form
}
