//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell"
)

const (
	wardcellSecret = "bench-" + "wardcell-shared-secret"
	// pluginBudget is how soon a decision should be on the plugin's stdout.
	pluginBudget = 50 * time.Millisecond
)

// startWithPage starts a relay that serves its own review page. nextLink waits for a new card.
func (l *lab) startWithPage() (c *contender, nextLink func() *url.URL) {
	links := make(chan string, 1)
	s := l.stageWith(chatfake.NewSlack(chatfake.Options{NoRateLimits: true, OnMessage: func(m chatfake.Message) {
		if m.Edits == 0 && len(m.Links) > 0 {
			links <- m.Links[0]
		}
	}}), nil)
	env := l.relayEnv(s).With(unpaced)
	c = l.startRelayWith(s, env.With(rig.Env{
		"RELAY_PUBLIC_URL": "http://" + env["RELAY_LISTEN"], "RELAY_APPROVERS": "anyone-with-link", "RELAY_WARDCELL_SECRET": wardcellSecret,
		"RELAY_GATE_REVIEW": "relay", "RELAY_GATE_SECRET_HEADER": gatesim.DefaultSecretHeader,
	}))
	return c, func() *url.URL {
		select {
		case link := <-links:
			return must(url.Parse(link))
		case <-time.After(patience):
			check(errors.New("no card was posted"))
			return nil
		}
	}
}

func reviewPage(l *lab) {
	l.grow(10*usualPreview, "bytes of preview", func(size int) []reading {
		c, nextLink := l.startWithPage()
		c.previewSize = size
		w := l.dial(c.address)
		var samples []time.Duration
		for _, webhook := range c.webhooks(20) {
			check(w.call(webhook))
			get := encoded(must(http.NewRequest(http.MethodGet, nextLink().String(), nil)))
			samples = append(samples, timeEach(l.count(100), func() { check(w.call(get)) })...)
		}
		return spread("GET of the review page", samples)
	})
}

// pluginAnswers keeps a number of questions open, and always approves the oldest.
func pluginAnswers(l *lab) {
	l.grow(6, "questions open", func(open int) []reading { // by default a run may hold 64
		c, nextLink := l.startWithPage()
		p, w := l.startPlugin(c.address), l.dial(c.address)
		var (
			approvals [][]byte
			samples   []time.Duration
		)
		for id := range l.count(500) {
			for len(approvals) < id+open {
				p.ask(len(approvals))
				approvals = append(approvals, approvalAt(nextLink()))
			}
			time.Sleep(5 * breather) // for the plugin to start its wait
			began := time.Now()
			check(w.call(approvals[id]))
			p.awaitApproval(id)
			samples = append(samples, time.Since(began))
		}
		late := 0
		for _, took := range samples {
			if took > pluginBudget {
				late++
			}
		}
		return append(spread("a decision, posted until on the plugin's stdout", samples),
			reading{fmt.Sprintf("of %d decisions, later than the target of %s", len(samples), elapsed(pluginBudget)), number(late)})
	})
}

func approvalAt(link *url.URL) []byte {
	form := url.Values{"token": {link.Query().Get("t")}, "outcome": {"once"}}
	link.RawQuery = ""
	request := must(http.NewRequest(http.MethodPost, link.String(), strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return encoded(request)
}

// plugin is wardcell's end of the built plugin's stdio.
type plugin struct {
	stdin, stdout *os.File
	lines         *bufio.Reader
}

func (l *lab) startPlugin(address string) plugin {
	cmd := rig.Command(l.binaries.Plugin, rig.Env{"RELAY_URL": "http://" + address, "RELAY_WARDCELL_SECRET": wardcellSecret, "RELAY_SANDBOX_NAME": "bench"})
	var p plugin
	cmd.Stdin, p.stdin = l.pipe()
	p.stdout, cmd.Stdout = l.pipe()
	p.lines = bufio.NewReader(p.stdout)
	l.cleanup(must(rig.Start(cmd)).Kill)
	must(fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0","id":-1,"method":%q}`+"\n", wardcell.MethodInit))
	return p
}

func (l *lab) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	check(err)
	l.cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func (p plugin) ask(id int) {
	must(fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0","id":%[1]d,"method":%[2]q,"params":`+
		`{"host":"mirror%[1]d.example.com","port":443,"protocol":"http","method":"GET","path":"/packages/%[1]d.tar.gz","zone":"work"}}`+"\n",
		id, wardcell.MethodNetwork))
}

func (p plugin) awaitApproval(id int) {
	check(p.stdout.SetReadDeadline(time.Now().Add(patience)))
	for {
		var reply struct {
			ID     *int
			Result wardcell.Answer
		}
		line := must(p.lines.ReadBytes('\n'))
		check(json.Unmarshal(line, &reply))
		if reply.ID == nil || *reply.ID < 0 { // a notification, or the handshake
			continue
		}
		if *reply.ID != id || !reply.Result.Approved {
			check(fmt.Errorf("question %d was approved, but the plugin wrote %s", id, line))
		}
		return
	}
}
