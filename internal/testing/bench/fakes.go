//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"

	"gaterelay/internal/testing/chatfake"
)

// lightChat is Slack without limits or checks. It notes the ids in a
// post first, and then echoes the message in its answer, as Slack does.
type lightChat struct {
	posts  *tally
	lastID atomic.Int64
}

func (c *lightChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message := make([]byte, max(0, r.ContentLength))
	if _, err := io.ReadFull(r.Body, message); err != nil {
		panic(http.ErrAbortHandler)
	}
	if path.Base(r.URL.Path) == "chat.postMessage" {
		c.posts.record(message)
	}
	if !isJSON(r) {
		form, _ := url.ParseQuery(string(message))
		message = fmt.Appendf(message[:0], `{"blocks":[%s]}`, strings.TrimSuffix(strings.TrimPrefix(form.Get("blocks"), "["), "]"))
	}
	id := c.lastID.Add(1)
	answer := fmt.Appendf(nil, `{"ok":true,"channel":%q,"ts":"%d.000100","message":%s}`, slackChannel, 1_800_000_000+id, message)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	_, _ = w.Write(answer)
}

func isJSON(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
}

// lightGate shows every review link as live until a decision is posted for it.
func lightGate(decisions *tally) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		target := []byte(r.URL.Path)
		if r.Method == http.MethodPost {
			decisions.record(target)
		} else if named := numbersIn(target); len(named) != 1 || decisions.has(named[0]) {
			w.WriteHeader(http.StatusNotFound)
		}
	}
}

// counting makes a strict fake, which enforces its platform's limits, tally the posts that it accepts.
func counting(posts *tally) chatfake.Options {
	return chatfake.Options{OnMessage: func(m chatfake.Message) {
		if m.Edits == 0 {
			posts.record([]byte(m.Raw))
		}
	}}
}

// acceptingAttachments rewrites Alertmanager's JSON post as the form that the strict
// Slack reads, so that both contenders meet the very same rate limit.
func acceptingAttachments(slack http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if isJSON(r) {
			var post struct {
				Channel, Text string
				Attachments   [1]struct{ Text string }
			}
			if err := json.NewDecoder(r.Body).Decode(&post); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			text, _ := json.Marshal(post.Text + post.Attachments[0].Text) // a string always encodes
			blocks := `[{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":` + string(text) + `}]}]}]`
			form := url.Values{"channel": {post.Channel}, "text": {"Approval needed"}, "blocks": {blocks}, "token": {slackToken}}
			r.Body = io.NopCloser(bytes.NewBufferString(form.Encode()))
		}
		slack.ServeHTTP(w, r)
	}
}
