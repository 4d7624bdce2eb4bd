// Package hook answers the permission requests of Claude Code and Codex by asking the relay.
//
// It allows a call only on the relay's approval, and denies it only on the relay's denial. In
// every other case it gives no decision, and the agent does what it would do without a hook:
// it prompts at its terminal, or refuses if it has none.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
)

// pulse is how often a waiting hook makes sure that its agent is alive.
const pulse = 2 * time.Second

// Hook answers one event.
type Hook struct {
	Agent   Agent
	Timeout time.Duration // how long people have to decide; 0 for the default
	Getenv  func(string) string
}

// reply is what both agents read from a hook's standard output.
type reply struct {
	Notice string  `json:"systemMessage,omitempty"` // for the person at the terminal
	Output *output `json:"hookSpecificOutput,omitempty"`
}

type output struct {
	Event    string   `json:"hookEventName"`
	Decision decision `json:"decision"`
}

type decision struct {
	Behavior  string `json:"behavior"`
	Message   string `json:"message,omitempty"` // for the model
	Interrupt bool   `json:"interrupt,omitempty"`
}

// Run reads an event from in, and writes any reply to out. Ending ctx withdraws the question.
// An error means that in held no event, or that out is closed.
func (h Hook) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	e, err := readEvent(in)
	switch {
	case err != nil:
		return err
	case e.Name == PostToolUse, e.Name == PostToolUseFailure:
		h.reportRun(ctx, e)
		return nil
	case e.Name != PermissionRequest, h.Agent.asksTheKeyboard(e.Tool):
		return nil
	}
	answer, err := h.ask(ctx, e, out)
	if errors.Is(err, context.Canceled) || errors.Is(err, asker.ErrAnsweredAtTerminal) {
		return nil // nobody is listening any more
	}
	return json.NewEncoder(out).Encode(h.replyTo(answer, err))
}

func (h Hook) ask(ctx context.Context, e event, out io.Writer) (ask.Answer, error) {
	client, err := asker.NewClient(h.Getenv)
	if err != nil {
		return ask.Answer{}, err
	}
	q, err := e.question(h.Agent)
	if err != nil {
		return ask.Answer{}, err
	}
	q.Timeout = h.Timeout

	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchers.Go(func() { cancel(awaitAgentsEnd(ctx, out)) })
	if !h.Agent.promptsMeanwhile() {
		return asker.Decide(ctx, client, q, func() {})
	}

	trace := leaveTrace(e, q.ID)
	watchers.Go(func() { cancel(h.awaitTerminal(ctx, e, trace)) })
	answer, err := asker.Decide(ctx, client, q, func() {})
	cancel(nil)
	trace.finish(answer.State == ask.Approved)
	return answer, err
}

// awaitAgentsEnd notices an agent that was killed, and so could not end its hook. It writes
// spaces, which may come before JSON, until nothing reads them.
func awaitAgentsEnd(ctx context.Context, out io.Writer) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pulse):
		}
		if _, err := io.WriteString(out, " "); err != nil {
			return err
		}
	}
}

func (h Hook) replyTo(answer ask.Answer, err error) reply {
	decided := func(d decision) reply { return reply{Output: &output{PermissionRequest, d}} }
	undecided := func(why string) reply { return reply{Notice: "relay-ask has no decision: " + asker.Printable(why)} }
	if err != nil {
		return undecided(err.Error())
	}
	// The agent shows a denial's message in its terminal too.
	message := "This call was " + asker.Printable(asker.Describe(answer))
	switch answer.State {
	case ask.Approved:
		return decided(decision{Behavior: "allow"})
	case ask.Denied:
		return decided(decision{Behavior: "deny", Message: message})
	case ask.Stopped:
		return decided(decision{Behavior: "deny", Message: message, Interrupt: h.Agent.canStop()})
	}
	return undecided(asker.Describe(answer))
}
