//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"gaterelay/internal/gate/gatesim"
)

const (
	floodConnections = 64
	// patience is how long a silence lasts before what is missing counts as lost.
	patience = 30 * time.Second
	// stragglers is the wait for a second copy, which outlasts Alertmanager's group_interval.
	stragglers = 1500 * time.Millisecond
	// breather lets a server finish with one request before the next is timed.
	breather = time.Millisecond
)

// wire is a kept-alive connection for requests that were encoded beforehand.
type wire struct {
	conn    net.Conn
	answers *bufio.Reader
}

func (l *lab) dial(address string) wire {
	conn := must(net.Dial("tcp", address))
	l.cleanup(func() { _ = conn.Close() })
	return wire{conn, bufio.NewReader(conn)}
}

// call fails on any answer but a 2xx.
func (w wire) call(request []byte) error {
	_ = w.conn.SetDeadline(time.Now().Add(patience)) // on a closed connection, Write fails too
	if _, err := w.conn.Write(request); err != nil {
		return err
	}
	answer, err := http.ReadResponse(w.answers, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		cause, _ := io.ReadAll(answer.Body)
		return fmt.Errorf("%s: %.300s", answer.Status, cause)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}

func encoded(request *http.Request) []byte {
	var out bytes.Buffer
	check(request.Write(&out))
	return out.Bytes()
}

// webhooks encodes the contender's next n requests.
func (c *contender) webhooks(n int) [][]byte {
	requests := make([][]byte, n)
	for i := range requests {
		requests[i] = c.webhookOf(c.next())
	}
	return requests
}

func (c *contender) webhookOf(p gatesim.Payload) []byte {
	request := must(http.NewRequest(http.MethodPost, "http://"+c.address+c.route, bytes.NewReader(c.encode(p))))
	request.ContentLength = -1 // Gate's are chunked
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(gatesim.DefaultSecretHeader, gateSecret)
	return encoded(request)
}

// oneAtATime times n webhooks, each from its sending until it is in chat.
// A twentieth as many go first, untimed.
func (l *lab) oneAtATime(c *contender, n int) []time.Duration {
	defer l.scope()()
	warmUp, before := n/20+1, c.made
	requests, w := c.webhooks(warmUp+n), l.dial(c.address)
	samples := make([]time.Duration, 0, len(requests))
	runtime.GC()
	for i, request := range requests {
		began := time.Now()
		check(w.call(request))
		arrived := c.posts.await(before + i + 1)
		check(arrived.verify(before + i + 1))
		samples = append(samples, arrived.last.Sub(began))
		time.Sleep(breather)
	}
	return samples[warmUp:]
}

// flooded is how a flood went.
type flooded struct {
	arrivals
	sent int
	took time.Duration // until the last request was in chat
	peak mebibytes
}

func (f flooded) rate() perSecond { return perSecond(float64(f.requests) / f.took.Seconds()) }

// flood sends a fresh contender n webhooks as fast as it answers them.
func (l *lab) flood(c *contender, n int) flooded {
	defer l.scope()()
	requests, wires := c.webhooks(n), make([]wire, floodConnections)
	for i := range wires {
		wires[i] = l.dial(c.address)
	}
	var (
		senders  sync.WaitGroup
		taken    atomic.Int64
		failures = make([]error, floodConnections)
	)
	runtime.GC()
	began := time.Now()
	for i, w := range wires {
		senders.Go(func() {
			for next := i; next < n && failures[i] == nil; next = floodConnections + int(taken.Add(1)) - 1 {
				failures[i] = w.call(requests[next])
			}
		})
	}
	senders.Wait()
	check(cmp.Or(failures...))
	c.posts.await(n)
	time.Sleep(stragglers)
	arrived := c.posts.read()
	return flooded{arrived, n, arrived.last.Sub(began), must(peakMemory(c.PID()))}
}
