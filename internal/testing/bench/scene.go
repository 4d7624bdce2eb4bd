//go:build linux

package main

import (
	"bufio"
	"fmt"
	"net"
	"sync"
	"time"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

// scene is a contender in front of a Slack that keeps to its real limits, and answers in
// 200 to 900 ms.
type scene struct {
	*contender
	slack *chatfake.Server
	*audience
}

func (l *lab) newScene(start func(*lab, *stage) *contender) *scene {
	s := &scene{audience: newAudience()}
	s.slack = chatfake.NewSlack(chatfake.Options{OnMessage: s.see})
	s.slack.SetFault(chatfake.RealLatency(1))
	s.contender = start(l, l.stageWith(acceptingAttachments(s.slack), s.posts))
	return s
}

// relayScene has a relay that mentions somebody, so that pings can be counted.
func (l *lab) relayScene(more rig.Env) *scene {
	return l.newScene(func(l *lab, s *stage) *contender {
		return l.startRelayWith(s, l.relayEnv(s).With(rig.Env{"RELAY_SLACK_MENTION": "U0REVIEWER"}).With(more))
	})
}

// webhook is one request of a scene, once its sender has been answered.
type webhook struct {
	number  int
	sentAt  time.Time
	took    time.Duration
	refusal error // nil for a 2xx
}

// raise starts to send n webhooks a pause apart, each on a connection of its own and
// without waiting for the others. Shape rewrites the nth, unless it is nil. The function
// that raise returns waits for all the answers.
func (c *contender) raise(n int, pause time.Duration, shape func(i int, p *gatesim.Payload)) (answered func() []webhook) {
	all, requests := make([]webhook, n), make([][]byte, n)
	for i := range all {
		all[i].number = c.made
		payload := c.next()
		if shape != nil {
			shape(i, &payload)
		}
		requests[i] = c.webhookOf(payload)
	}
	var senders sync.WaitGroup
	began := time.Now()
	for i := range all {
		senders.Go(func() {
			time.Sleep(time.Until(began.Add(time.Duration(i) * pause)))
			w := &all[i]
			w.sentAt = time.Now()
			w.refusal = callOnce(c.address, requests[i])
			w.took = time.Since(w.sentAt)
		})
	}
	return func() []webhook {
		senders.Wait()
		return all
	}
}

func callOnce(address string, request []byte) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return wire{conn, bufio.NewReader(conn)}.call(request)
}

// awaitAll fails unless every request so far reaches chat exactly once.
func (s *scene) awaitAll() {
	s.posts.await(s.made)
	time.Sleep(stragglers)
	check(s.posts.read().verify(s.made))
}

// shellCall makes a payload one agent's call to run a command.
func shellCall(p *gatesim.Payload, agent, command string) {
	p.AgentID, p.RunID, p.ToolName, p.Preview = agent, "run-8812", "run_shell", command
	p.Findings = []gatesim.Finding{{RuleID: "destructive-shell", Action: "Escalate", Detail: "it deletes files"}}
}

const cleanupCommand = "rm -rf ./bin"

func sameCleanup(_ int, p *gatesim.Payload) { shellCall(p, "deploy-agent", cleanupCommand) }

func differentCleanup(i int, p *gatesim.Payload) {
	shellCall(p, "deploy-agent", fmt.Sprintf("rm -rf /srv/builds/%d/cache && make release-%d", 4000+i, i))
}

// printAlone prints a figure that only the relay has.
func (l *lab) printAlone(label string, goal target, f figure) {
	printVersus(l, label, goal, []figure{f}, func(f figure) figure { return f })
}
