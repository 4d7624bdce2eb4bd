// Package plugin is the wardcell plugin: it takes network questions on stdin, asks
// the relay, and answers on stdout. Whatever goes wrong, the answer is a refusal.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"gaterelay/internal/wardcell"
)

const (
	// maxOpen bounds the memory and connections that a flood of questions can hold.
	maxOpen = 1024
	// flushTimeout bounds the wait for wardcell to read the last refusals.
	flushTimeout = time.Second
	// handshakeTimeout is how long wardcell may take to send its handshake before the plugin warns.
	handshakeTimeout = 10 * time.Second
)

var errRunEnded = errors.New("the run ended before anybody answered")

// Run serves one run of a sandbox until stdin or ctx ends, and then withdraws its
// open questions. With an unusable Config it acts as Refuse. It fails only if stdin
// or stdout does. When ctx ends first, a read of stdin is left for the caller to end.
func Run(ctx context.Context, cfg Config, stdin io.Reader, stdout io.Writer, log *slog.Logger) error {
	relay, err := newClient(cfg)
	if err != nil {
		return Refuse(ctx, err, stdin, stdout, log)
	}
	return serve(ctx, relay, stdin, stdout, log)
}

// Refuse is Run for a plugin that cannot work. It still answers the handshake, so
// that the cause shows on each refusal, where the sandbox's user is looking.
func Refuse(ctx context.Context, cause error, stdin io.Reader, stdout io.Writer, log *slog.Logger) error {
	log.Error("every question will be refused", "cause", cause)
	return serve(ctx, &client{misconfigured: cause}, stdin, stdout, log)
}

// session is the plugin's conversation with wardcell during one run. One goroutine reads
// stdin, and each open question waits for its answer in a goroutine of its own, so
// answers go out in any order. Every question gets exactly one response.
type session struct {
	relay *client
	out   *output
	log   *slog.Logger
	// handshakeDue logs a warning unless the handshake stops it first.
	handshakeDue *time.Timer

	mu     sync.Mutex
	open   map[string]bool // by wardcell's id
	asking sync.WaitGroup
}

func serve(parent context.Context, relay *client, stdin io.Reader, stdout io.Writer, log *slog.Logger) error {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	s := &session{relay: relay, out: newOutput(stdout, stop), log: log, open: map[string]bool{}}
	s.handshakeDue = time.AfterFunc(handshakeTimeout, s.warnOfNoHandshake)

	// Either pipe can block for good, so the end of the run must wait on neither.
	go func() { stop(eachLine(ctx, stdin, func(l line) { s.handle(ctx, l) })) }()
	<-ctx.Done()
	if s.handshakeDue.Stop() {
		s.warnOfNoHandshake()
	}

	if err := relay.endRun(context.WithoutCancel(ctx)); err != nil {
		log.Warn("could not report the end of the run; the relay withdraws its questions by itself", "cause", err)
	}
	select {
	case <-s.drain():
	case <-time.After(flushTimeout):
	}
	if cause := context.Cause(ctx); parent.Err() == nil && !errors.Is(cause, io.EOF) {
		return cause
	}
	return nil
}

// warnOfNoHandshake reports a failure that would otherwise be silent: without the
// handshake wardcell asks nothing, and every block stays a block.
func (s *session) warnOfNoHandshake() {
	s.log.Warn("no handshake came, so wardcell will not ask this plugin anything",
		"expected", wardcell.MethodInit+" as one line of JSON-RPC on stdin")
}

// handle replies to one line of stdin.
func (s *session) handle(ctx context.Context, l line) {
	call, fault := parse(l)
	switch {
	case fault != nil:
		s.log.Warn("unreadable line from wardcell", "cause", fault.Message)
		s.out.write(message{ID: call.replyID(), Error: fault})
	case call.ID == nil:
		// Notifications and responses get no reply.
	case call.Method == wardcell.MethodInit:
		s.handshakeDue.Stop()
		s.out.write(message{ID: call.ID, Result: wardcell.Handshake{Features: []string{wardcell.MethodNetwork}}})
	case call.Method == wardcell.MethodNetwork:
		s.out.write(message{Method: wardcell.MethodPending, Params: &wardcell.Pending{ID: call.ID}})
		err := s.ask(ctx, call.ID, call.Params)
		if err != nil {
			s.out.write(s.response(call.ID, wardcell.Answer{}, err))
		}
	default:
		s.out.write(message{ID: call.ID, Error: &rpcError{codeNoMethod, "method not found"}})
	}
}

// ask starts a question, which is answered later unless ask fails.
func (s *session) ask(ctx context.Context, id, params json.RawMessage) error {
	var to wardcell.Destination
	if json.Unmarshal(params, &to) != nil {
		return errors.New("the question is unreadable: params must be an object, its port a number and the rest strings")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return errRunEnded
	case s.open[string(id)]:
		return errors.New("another open question has the same id")
	case len(s.open) >= maxOpen:
		return fmt.Errorf("too many questions are open in this run (%d)", maxOpen)
	}
	s.open[string(id)] = true
	s.asking.Go(func() {
		answer, err := s.relay.answer(ctx, to)
		// The id is released just before the write. Any later, and wardcell could reuse it
		// while it still counts as open. Any earlier, and answers that wait for a blocked
		// stdout would escape maxOpen.
		s.out.writeAfter(func() { s.release(id) }, s.response(id, answer, err))
	})
	return nil
}

// response is the message that answers a question; an error becomes a refusal.
func (s *session) response(id json.RawMessage, answer wardcell.Answer, err error) message {
	if err != nil {
		s.log.Warn("refused a question", "cause", err)
		answer = wardcell.Refusal(err.Error())
	}
	return message{ID: id, Result: answer}
}

// drain, called once the run has ended, signals when every question has its answer.
func (s *session) drain() <-chan struct{} {
	s.mu.Lock() // lets an ask that began before the end start its question
	defer s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		s.asking.Wait()
		close(done)
	}()
	return done
}

func (s *session) release(id json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, string(id))
}
