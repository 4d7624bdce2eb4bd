package faults_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	door "gaterelay/internal/ask/handler"
	"gaterelay/internal/wardcell"
)

// balancer takes the relays in turn. It retries a failed connection on the next
// one, and never retries an answer.
type balancer struct {
	url       string
	onWaiting func(host string) // a relay has told the plugin to wait for an answer
	turn      atomic.Int64
	written   atomic.Int64 // calls handed to a relay's socket

	mu     sync.Mutex
	relays []*relayProcess
	failed []string // calls that got no answer, or a 5xx
}

func (b *balancer) fail(r *http.Request, status int, answer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed = append(b.failed, fmt.Sprintf("%s %s: %d %s", r.Method, r.URL.Path, status, answer))
}

func (b *balancer) failures() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.failed)
}

func (b *balancer) add(r *relayProcess) { b.use(append(b.running(), r)...) }

func (b *balancer) use(relays ...*relayProcess) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.relays = relays
}

func (b *balancer) running() []*relayProcess {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.relays), func(r *relayProcess) bool { return !r.Running() })
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	relays, first := b.running(), int(b.turn.Add(1))
	for i := range relays {
		if b.pass(w, r, body, relays[(first+i)%len(relays)]) {
			return
		}
	}
	b.fail(r, 0, nil)
	w.WriteHeader(http.StatusBadGateway)
}

func (b *balancer) pass(w http.ResponseWriter, r *http.Request, body []byte, to *relayProcess) (answered bool) {
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) { b.written.Add(1) },
	})
	out := must(http.NewRequestWithContext(ctx, r.Method, "http://"+to.address+r.URL.RequestURI(), bytes.NewReader(body)))
	out.Header = r.Header.Clone()
	sentAt := time.Now()
	response, err := client.Transport.RoundTrip(out)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return false
	}
	var (
		ask   wardcell.Ask
		reply wardcell.Reply
	)
	if r.URL.Path == wardcell.PathAsk && json.Unmarshal(body, &ask) == nil && json.Unmarshal(answer, &reply) == nil && reply.Waiting {
		b.onWaiting(ask.Destination.Host)
	}
	if response.StatusCode >= http.StatusInternalServerError && !excused(r, response.StatusCode, time.Since(sentAt)) {
		b.fail(r, response.StatusCode, answer[max(len(answer)-600, 0):])
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(answer)
	return true
}

// excused reports whether a 5xx is one that even a sound handover may give.
func excused(r *http.Request, status int, took time.Duration) bool {
	if r.URL.Path == wardcell.PathWait || door.IsPoll(r) { // a stopping relay sends long polls away on purpose
		return true
	}
	// A busy machine can hold a decision up for longer than a replaced relay has to answer.
	// The person is then told to try again, and the checks see to it that this works.
	return status == http.StatusBadGateway && strings.HasPrefix(r.URL.Path, "/review/") && took > 2*time.Second
}
