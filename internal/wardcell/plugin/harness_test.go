package plugin_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/longpoll/pollserver"
	"gaterelay/internal/testing/rig"
	"gaterelay/internal/wardcell"
	"gaterelay/internal/wardcell/handler"
	"gaterelay/internal/wardcell/plugin"
	"gaterelay/relay"
	"gaterelay/signature"
)

var (
	secret = strings.Repeat("wc", 12)
	quiet  = slog.New(slog.DiscardHandler)
)

// engine holds questions until a test closes them.
type engine struct {
	mu     sync.Mutex
	asked  []*question
	submit func(*question) (relay.Receipt, error) // nil to post every question
}

type question struct {
	approval.Question
	status approval.Status
	closed chan struct{}
}

func (q *question) close(status approval.Status) {
	q.status = status
	close(q.closed)
}

func (q *question) decide(decision approval.Decision) {
	q.close(approval.Status{State: approval.Decided, Decision: &decision})
}

func (e *engine) find(match func(*question) bool) (found []*question) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, q := range e.asked {
		if match(q) {
			found = append(found, q)
		}
	}
	return found
}

// about returns the one question that was asked about a host.
func (e *engine) about(t *testing.T, host string) *question {
	t.Helper()
	synctest.Wait()
	found := e.find(func(q *question) bool { return q.Network.Host == host })
	if len(found) != 1 {
		t.Fatalf("%d questions about %s, want 1", len(found), host)
	}
	return found[0]
}

func (e *engine) Submit(_ context.Context, s relay.Submission) (receipt relay.Receipt, err error) {
	q := &question{Question: s.Question, closed: make(chan struct{})}
	receipt = relay.ReceiptPosted
	if e.submit != nil {
		receipt, err = e.submit(q)
	}
	if err == nil && e.find(func(q *question) bool { return q.ID == s.ID }) == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.asked = append(e.asked, q)
	}
	return receipt, err
}

func (e *engine) Await(ctx context.Context, id string) (approval.Status, error) {
	found := e.find(func(q *question) bool { return q.ID == id })
	if found == nil {
		return approval.Status{}, relay.ErrNotFound
	}
	select {
	case <-found[0].closed:
		return found[0].status, nil
	case <-ctx.Done():
		return approval.Status{State: approval.Open}, nil
	}
}

func (e *engine) EndRun(_ context.Context, run string) error {
	for _, q := range e.find(func(q *question) bool { return q.Run == run && q.status.State == "" }) {
		q.close(approval.Status{State: approval.Withdrawn, Cause: "the run ended"})
	}
	return nil
}

// server is the real handler behind an in-memory transport, which synctest can follow.
type server struct {
	engine
	lock     sync.Mutex
	handler  http.Handler // nil while the relay is down
	stopping chan struct{}
}

func newServer() *server {
	s := &server{}
	s.start()
	return s
}

func (s *server) start() {
	s.stopping = make(chan struct{})
	router := mux.NewRouter()
	handler.New(handler.Config{
		Relay: &s.engine, Verifier: signature.New("Authorization", secret, ""), Timeout: 24 * time.Hour,
		ReceivedAt: func(*http.Request) time.Time { return time.Now() }, Log: slog.New(slog.DiscardHandler),
	}).Mount(router)
	s.serve(pollserver.EndPolls(s.stopping, handler.IsPoll, router))
}

func (s *server) stop() {
	s.serve(nil)
	close(s.stopping)
}

func (s *server) serve(handler http.Handler) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.handler = handler
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	s.lock.Lock()
	handler := s.handler
	s.lock.Unlock()
	if handler == nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func (s *server) config() plugin.Config {
	return plugin.Config{RelayURL: "https://relay.example.com/", Secret: secret, Sandbox: "build-7", HTTP: &http.Client{Transport: s}}
}

// sandbox plays wardcell to one plugin.
type sandbox struct {
	t         testing.TB
	stdin     *io.PipeWriter
	stdout    *bufio.Reader
	terminate func()
	exited    chan error
	log       rig.Log
}

func startSandbox(t testing.TB, cfg plugin.Config) *sandbox {
	inRead, inWrite := io.Pipe()
	outRead, outWrite := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	s := &sandbox{t: t, stdin: inWrite, stdout: bufio.NewReader(outRead), terminate: cancel, exited: make(chan error, 1)}
	go func() {
		defer close(s.exited)
		s.exited <- plugin.Run(ctx, cfg, inRead, outWrite, slog.New(slog.NewTextHandler(&s.log, nil)))
	}()
	t.Cleanup(func() {
		inWrite.Close()
		outRead.Close()
		if err := <-s.exited; err != nil && !errors.Is(err, io.ErrClosedPipe) {
			t.Error(err)
		}
	})
	return s
}

func (s *sandbox) send(line string) {
	s.t.Helper()
	if _, err := io.WriteString(s.stdin, line+"\n"); err != nil {
		s.t.Fatal(err)
	}
}

func (s *sandbox) read() string {
	s.t.Helper()
	line, err := s.stdout.ReadString('\n')
	if err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimSuffix(line, "\n")
}

func (s *sandbox) expect(want string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.read()); diff != "" {
		s.t.Fatalf("stdout (-want +got):\n%s", diff)
	}
}

func questionLine(id, host string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"approvals.network","params":`+
		`{"host":%q,"port":443,"protocol":"http","method":"GET","path":"/a","url":"https://%[2]s/a","zone":"work"}}`, id, host)
}

// ask sends a question and takes its acknowledgement.
func (s *sandbox) ask(id, host string) {
	s.t.Helper()
	s.send(questionLine(id, host))
	s.expect(`{"jsonrpc":"2.0","method":"wardcell.pending","params":{"id":` + id + `}}`)
}

func (s *sandbox) expectResult(id, result string) {
	s.t.Helper()
	s.expect(`{"jsonrpc":"2.0","id":` + id + `,"result":` + result + `}`)
}

// expectRefusal wants a refusal that names the cause, nobody, and no secret.
func (s *sandbox) expectRefusal(cause string, within time.Duration) {
	s.t.Helper()
	start := time.Now()
	line := s.read()
	var response struct{ Result wardcell.Answer }
	if err := json.Unmarshal([]byte(line), &response); err != nil {
		s.t.Fatal(err)
	}
	got := response.Result
	if got != wardcell.Refusal(got.Reason) || !strings.Contains(got.Reason, cause) || strings.Contains(line, secret) {
		s.t.Errorf("got %s, want a plain refusal naming %q", line, cause)
	}
	if took := time.Since(start); took > within {
		s.t.Errorf("refused after %s, want at most %s", took, within)
	}
}

// inBubble runs a subtest on synctest's clock, with a relay that is up.
func inBubble(t *testing.T, name string, test func(*testing.T, *server)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newServer()) })
	})
}
