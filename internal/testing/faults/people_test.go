package faults_test

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
)

const (
	personTries = 8
	personPause = 400 * time.Millisecond
)

// read has somebody follow each link that appears in chat.
func (w *world) read(m chatfake.Message) {
	w.note(func() {
		for _, link := range m.Links {
			u := must(url.Parse(link))
			switch id := path.Base(u.Path); {
			case !u.Query().Has("t"):
				w.inboxLinks[m.ID] = true
				w.actors.Go(func() { w.readInbox(link) })
			case w.links[id] == "":
				w.links[id] = link
				w.secrets = append(w.secrets, u.Query().Get("t"))
				w.startReview(id, link)
			}
		}
	})
}

// readInbox opens each request that the inbox lists.
func (w *world) readInbox(inbox string) {
	w.persist(func() int {
		status, page := open(client, inbox, ana)
		w.note(func() {
			for _, row := range inboxRow.FindAllStringSubmatch(page, -1) {
				w.startReview(row[1], inbox+row[1])
			}
		})
		return status
	})
}

// startReview has a request reviewed once, however people come to it. The world's lock is held.
func (w *world) startReview(id, link string) {
	if !w.reviewed[id] {
		w.reviewed[id] = true
		w.actors.Go(func() { w.review(link) })
	}
}

// review opens a page, and does what the story's plan says.
func (w *world) review(link string) {
	var s *story
	w.persist(func() int {
		status, page := open(client, link, ana)
		if status == http.StatusOK {
			w.note(func() {
				if s = w.stories[namePattern.FindString(page)]; s != nil {
					w.pages[s.Name] = link
				}
			})
		}
		return status
	})
	if s == nil || s.Fate == ignored || s.Fate == answeredAtGate || !w.sleep(s.Thinking) {
		return
	}
	decide := func(d decision) { w.persist(func() int { return w.vote(s, d) }) }
	switch s.Fate {
	case denied:
		w.vote(s, decision{outsider, s.approval()})
		decide(decision{ben, approval.Deny})
	case contested:
		w.actors.Go(func() { decide(decision{ben, approval.Deny}) })
		fallthrough
	default: // which includes a rule's approval that Gate did not take
		decide(decision{ana, s.approval()})
	}
}

// persist tries again after a failure, as a person would.
func (w *world) persist(try func() (status int)) {
	for range personTries {
		if status := try(); status != 0 && status < http.StatusInternalServerError || !w.sleep(personPause) {
			return
		}
	}
}

// vote presses a button on a page that has been opened.
func (w *world) vote(s *story, d decision) (status int) {
	var (
		link  string
		index int
	)
	w.note(func() { link, index, s.Ballots = w.pages[s.Name], len(s.Ballots), append(s.Ballots, call{decision: d}) })
	target, token, _ := strings.Cut(link, "?t=")
	form := ballotForm(target, token, d.Outcome)
	form.Header.Set(identityHeader, d.By)
	status = promiseOf(fetch(client, form))
	w.note(func() { s.Ballots[index].Status = status })
	return status
}

// promiseOf is the status of a press, except that it is 200 only if the page says that the guard
// has the answer. One that is merely recorded also gets 200, but may never be collected.
func promiseOf(status int, page string) int {
	if status == http.StatusOK && strings.Contains(page, "not yet collected") {
		return http.StatusAccepted
	}
	return status
}

func open(c *http.Client, link, person string) (status int, page string) {
	request := must(http.NewRequest(http.MethodGet, link, nil))
	request.Header.Set(identityHeader, person)
	return fetch(c, request)
}

func post(link, person string, form url.Values) (status int, page string) {
	request := must(http.NewRequest(http.MethodPost, link, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set(identityHeader, person)
	return fetch(client, request)
}

func ballotForm(target, token string, outcome approval.Outcome) *http.Request {
	form := url.Values{"token": {token}, "outcome": {string(outcome)}}
	request := must(http.NewRequest(http.MethodPost, target, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

// peek returns a request's form, and leaves the body to be read again.
func peek(r *http.Request) url.Values {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	form, _ := url.ParseQuery(string(body))
	return form
}
