//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"gaterelay/internal/ask"
	"gaterelay/internal/httpx"
	"gaterelay/internal/policy"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
)

const doorPolicy = `
agents: {laptop: {key: %q}}
rules: [{name: checks, match: {source: ask, tool: Bash, command: "git status"}, decide: approve}]`

// startDoor starts a relay at which one agent may have that many questions open.
func (l *lab) startDoor(open int) (c *contender, key string) {
	key, hash := policy.NewKey()
	s := l.lightStage()
	s.env = rig.Env{"RELAY_POLICY": l.file("policy.yaml", fmt.Sprintf(doorPolicy, hash)), "RELAY_MAX_PENDING": fmt.Sprint(4 * open)}
	c, _, _ = l.startWithInbox(s, 0)
	return c, key
}

// hookCost times whole processes, as an agent pays for them. The two take turns.
func hookCost(l *lab) {
	c, key := l.startDoor(1)
	env := rig.Env{"RELAY_URL": "http://" + c.address, "RELAY_ASK_KEY": key, "HOME": l.folder()}
	hook := func(command string) *exec.Cmd {
		cmd := rig.Command(l.binaries.Ask, env, "hook", "claude")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(
			`{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/project","tool_name":"Bash","tool_input":{"command":%q}}`, command))
		return cmd
	}
	curl := must(exec.LookPath("curl"))
	run := func(cmd *exec.Cmd, want string) []time.Duration {
		return timeEach(1, func() {
			if output := must(cmd.CombinedOutput()); !strings.Contains(string(output), want) {
				check(fmt.Errorf("%s printed %s", cmd.Path, output))
			}
		})
	}
	var own, peer []time.Duration
	for range l.count(300) {
		own = append(own, run(hook("git status"), `"behavior":"allow"`)...)
		peer = append(peer, run(rig.Command(curl, nil, "-sS", "-H", "Authorization: Bearer "+key, env["RELAY_URL"]+ask.Path,
			"-d", `{"tool":"Bash","arguments":{"command":"git status"},"run":"s","directory":"/project"}`), `"approved"`)...)
	}
	for _, p := range []int{50, 99} {
		printVersus(l, fmt.Sprint("a call that a rule allows, through `relay-ask hook claude`, p", p), timesPeerAtMost(1), [][]time.Duration{own, peer},
			func(samples []time.Duration) figure { return elapsed(percentile(samples, p)) })
	}

	// The peak can be read only while the process lives, so this one waits for a person.
	waiting := must(rig.Start(hook("make deploy")))
	l.cleanup(waiting.Kill)
	if !await.Poll(func() bool { return len(c.waitingAtDoor()) > 0 }) {
		check(fmt.Errorf("the hook asked nothing: %s", waiting.Output()))
	}
	time.Sleep(time.Second) // for its first poll
	l.printAlone("the hook's peak memory, once it waits for a person", atMost(mebibytes(15)), must(peakMemory(waiting.PID())))
}

var inboxID = regexp.MustCompile(`name="id" value="(q-[0-9a-f]+)"`)

// waitingAtDoor returns the ids on the first page of the inbox.
func (c *contender) waitingAtDoor() (ids []string) {
	page := must(httpx.Fetch(http.DefaultClient, c.inboxRequest(http.MethodGet, nil)))
	for _, match := range inboxID.FindAllSubmatch(page.Body, -1) {
		ids = append(ids, string(match[1]))
	}
	return ids
}

// decisionToAgent keeps the number that wait constant: each that is approved is replaced.
func decisionToAgent(l *lab) {
	n := l.count(1000)
	c, key := l.startDoor(n + 1)
	ctx, cancel := context.WithCancel(context.Background())
	l.cleanup(cancel)
	agent := must(ask.NewClient(ask.Config{URL: "http://" + c.address, Key: key}))
	heard, asked := make(chan error, 2*n), 0
	askOne := func() {
		asked++
		question := must(agent.Ask(ctx, ask.Question{Tool: "Bash", Arguments: fmt.Appendf(nil, `{"command":"make release-%d"}`, asked)}))
		go func() {
			answer, err := agent.Wait(ctx, question.ID)
			if err == nil && answer.State != ask.Approved {
				err = fmt.Errorf("the agent heard %+v", answer)
			}
			heard <- err
		}()
	}
	for range n {
		askOne()
	}
	time.Sleep(time.Second) // for the last polls to arrive

	var samples []time.Duration
	w := l.dial(c.address)
	for range l.count(200) {
		press := encoded(c.inboxRequest(http.MethodPost, url.Values{"id": c.waitingAtDoor()[:1], "outcome": {"approve"}}))
		answered := make(chan error, 1)
		samples = append(samples, timeEach(1, func() {
			go func() { answered <- w.call(press) }()
			select {
			case err := <-heard:
				check(err)
			case <-time.After(patience):
				check(fmt.Errorf("no agent heard of the decision: %w", <-answered))
			}
		})...)
		check(<-answered)
		askOne()
	}
	for _, r := range spread(fmt.Sprintf("a person's press until the agent has the answer, with %s waiting", number(n)), samples) {
		l.printAlone(r.label, atMost(elapsed(20*time.Millisecond)), r.figure)
	}
}
