//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/farnet"
	"gaterelay/internal/testing/rig"
)

func repeatedCall(l *lab) {
	s, n := l.relayScene(nil), l.count(40)
	s.raise(n, 1300*time.Millisecond, sameCleanup)()
	s.awaitAll()
	messages := s.slack.Messages()
	l.printAlone(fmt.Sprintf("one call %d times, 1.3 s apart: messages", n), atMost(number(7)), number(len(messages)))
	l.printAlone("those that ping", atMost(number(1)), number(len(slices.DeleteFunc(messages, func(m chatfake.Message) bool { return len(m.Pings) == 0 }))))
}

// oddOneOut counts the lines that a reader of the channel passes on the way to the odd call.
func oddOneOut(l *lab) {
	const odd, n, place = "kubectl delete namespace prod", 60, 45
	s := l.relayScene(nil)
	all := s.raise(n, time.Millisecond, func(i int, p *gatesim.Payload) {
		if sameCleanup(i, p); i == place {
			p.Preview = odd
		}
	})()
	s.awaitAll()
	var channel strings.Builder
	for _, m := range s.slack.Messages() {
		channel.WriteString(m.Text + "\n")
	}
	above, _, shown := strings.Cut(channel.String(), odd)
	if !shown {
		check(fmt.Errorf("the odd command is not in chat:\n%s", &channel))
	}
	l.printAlone(fmt.Sprintf("%d `%s` and one `%s` at once: lines of the first above the odd one", n-1, cleanupCommand, odd),
		atMost(number(1)), number(strings.Count(above, cleanupCommand)))
	l.printAlone("until the odd one is visible", target{}, s.longestWait(all[place]))
}

func behindAFlood(l *lab) {
	s, n := l.relayScene(nil), l.count(burstSize-1)
	flooding := s.raise(n, 0, differentCleanup)
	time.Sleep(200 * time.Millisecond) // for the flood to be in the relay's queue
	other := s.raise(1, 0, func(_ int, p *gatesim.Payload) { shellCall(p, "support-agent", "reboot") })()
	flooding()
	s.awaitAll()
	l.printAlone(fmt.Sprintf("another agent's request behind a flood of %d, until visible", n), atMost(elapsed(3*time.Second)), s.longestWait(other...))
}

func oneSlowPost(l *lab) {
	s := l.relayScene(nil)
	s.raise(1, 0, nil)() // the channel has worked
	time.Sleep(2 * time.Second)
	var slowed atomic.Bool
	usual := chatfake.RealLatency(2)
	s.slack.SetFault(func(call chatfake.Call) chatfake.Fault {
		if call.Op == chatfake.Post && !slowed.Swap(true) {
			return chatfake.Fault{Delay: 5500 * time.Millisecond}
		}
		return usual(call)
	})
	all := s.raise(21, 10*time.Millisecond, func(i int, p *gatesim.Payload) { p.AgentID = fmt.Sprint("agent-", i) })()
	taken := slices.DeleteFunc(slices.Clone(all), func(w webhook) bool { return w.refusal != nil })
	l.printAlone("one post takes 5.5 s, with 20 requests behind it: refused", atMost(number(0)), number(len(all)-len(taken)))
	s.posts.await(1 + len(taken))
	l.printAlone("until all of them are visible", target{}, s.longestWait(taken...))
}

// steadyTraffic has people decide on Gate's page, so a link goes only once the relay has
// seen it close and Slack's limit has allowed an edit.
func steadyTraffic(l *lab) {
	const perSecond, channels, minutes = 3, 4, 4
	var policy, routes strings.Builder
	for i := range channels {
		fmt.Fprintf(&policy, "  team%[1]d: {slack: C0TEAM000%[1]d}\n", i)
		fmt.Fprintf(&routes, "  - {match: {agent: \"team%[1]d-*\"}, to: [team%[1]d]}\n", i)
	}
	s := l.relayScene(rig.Env{"RELAY_POLICY": l.file("policy.yaml", "channels:\n"+policy.String()+"routes:\n"+routes.String())})

	n, random := l.count(perSecond*60*minutes), rand.New(rand.NewPCG(1, 0))
	decidedAt, began := make([]time.Time, n), time.Now()
	answered := s.raise(n, time.Second/perSecond, func(i int, p *gatesim.Payload) {
		p.AgentID = fmt.Sprintf("team%d-%s", i%channels, p.AgentID)
		decidedAt[i] = began.Add(time.Duration(i)*time.Second/perSecond + 15*time.Second + time.Duration(random.Int64N(int64(45*time.Second))))
		id := []byte(p.ApprovalID)
		time.AfterFunc(time.Until(decidedAt[i]), func() { s.decisions.record(id) })
	})
	all := answered()
	s.awaitAll()

	var longest, longestAtTheEnd elapsed
	for i, w := range all {
		for s.removedAt(w.number).IsZero() {
			if time.Sleep(time.Second); time.Since(decidedAt[i]) > 5*time.Minute {
				check(fmt.Errorf("request %d has its link five minutes after its decision", i))
			}
		}
		kept := elapsed(s.removedAt(w.number).Sub(decidedAt[i]))
		if longest = max(longest, kept); i >= n-n/minutes {
			longestAtTheEnd = max(longestAtTheEnd, kept)
		}
	}
	label := fmt.Sprintf("%d requests a second over %d channels, %d in all, decided within a minute: the longest that a closed one keeps its link", perSecond, channels, n)
	l.printAlone(label, atMost(elapsed(time.Minute)), longest)
	l.printAlone("the same in the last quarter", atMost(elapsed(time.Minute)), longestAtTheEnd)
	l.printAlone("the longest until one is visible", atMost(elapsed(15*time.Second)), s.longestWait(all...))
}

// burst sends one agent's calls. Alertmanager treats the two kinds alike, so it runs once.
func burst(l *lab) {
	type result struct {
		visible, slowestAnswer elapsed
		messages               number
	}
	n := l.count(burstSize)
	run := func(start func(*lab, *stage) *contender, shape func(int, *gatesim.Payload)) result {
		defer l.scope()()
		s := l.newScene(start)
		all := s.raise(n, 0, shape)()
		s.awaitAll()
		r := result{visible: s.longestWait(all...)}
		for _, w := range all {
			check(w.refusal)
			r.slowestAnswer = max(r.slowestAnswer, elapsed(w.took))
		}
		for _, m := range s.slack.Messages() {
			if r.messages++; !strings.Contains(m.Text, "rm -rf") {
				check(fmt.Errorf("a message has no preview:\n%s", m.Text))
			}
		}
		return r
	}
	peer := run((*lab).startPeer, differentCleanup)
	for _, calls := range []struct {
		are    string
		shape  func(int, *gatesim.Payload)
		within time.Duration
	}{{"alike", sameCleanup, 10 * time.Second}, {"different", differentCleanup, 20 * time.Second}} {
		runs := []result{run((*lab).startRelay, calls.shape), peer}
		label := fmt.Sprintf("%d at once at one post a second, all %s, until all are visible with previews", n, calls.are)
		printVersus(l, label, atMost(elapsed(calls.within)), runs, func(r result) figure { return r.visible })
		printVersus(l, "slowest acknowledgement in that burst", atMost(elapsed(5*time.Second)), runs, func(r result) figure { return r.slowestAnswer })
		printVersus(l, "messages in that burst", target{}, runs, func(r result) figure { return r.messages })
	}
}

// afterAQuietSpell starts several of each contender, so that one wait gives several samples.
// The time ends when the post reaches Slack, so Slack's own time to answer plays no part.
func afterAQuietSpell(l *lab) {
	const copies, roundTrip = 5, 80 * time.Millisecond
	quiet := time.Duration(l.count(75)) * time.Second
	timeOne := func(c *contender) time.Duration {
		sent := c.raise(1, 0, nil)()[0]
		check(sent.refusal)
		arrived := c.posts.await(c.made)
		check(arrived.verify(c.made))
		return arrived.last.Sub(sent.sentAt)
	}
	var contenders []*contender
	var dueAt []time.Time
	for range copies {
		for _, start := range entrants {
			posts := newTally()
			slack := chatfake.NewSlack(counting(posts))
			slack.SetFault(func(chatfake.Call) chatfake.Fault { return chatfake.Fault{DelayResponse: chatfake.FastestAnswer} })
			far := must(farnet.Listen(acceptingAttachments(slack), roundTrip))
			l.cleanup(far.Close)
			s := l.stageWith(slack, posts)
			s.chatURL, s.newAgents, s.env = far.URL, true, rig.Env{"SSL_CERT_FILE": l.file("slack.pem", far.CertificatePEM())}
			c := start(l, s)
			timeOne(c)
			contenders, dueAt = append(contenders, c), append(dueAt, time.Now().Add(quiet))
		}
	}
	samples := make([][]time.Duration, len(entrants))
	for i, c := range contenders {
		time.Sleep(time.Until(dueAt[i]))
		samples[i%len(entrants)] = append(samples[i%len(entrants)], timeOne(c))
	}
	printVersus(l, fmt.Sprintf("the first request after %s of quiet, over TLS, 80 ms away, until Slack has it (median of %d)", elapsed(quiet), copies),
		timesPeerAtMost(0.25), samples, func(s []time.Duration) figure { return elapsed(percentile(s, 50)) })
}
