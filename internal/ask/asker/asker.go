// Package asker is what relay-ask's commands share: its settings, one question's life from asking
// to withdrawal, and how it writes an answer or a command.
package asker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"gaterelay/internal/ask"
	"gaterelay/internal/config/envvalue"
	"gaterelay/internal/longpoll"
)

const (
	// lease is how long a card outlives an asker that was killed.
	lease = 10 * time.Second
	// grace is how long past a question's timeout the asker waits for the relay to say so.
	grace = 10 * time.Second
	// withdrawLimit keeps Ctrl-C prompt. If the relay is slower, the lease ends the question.
	withdrawLimit = 2 * time.Second
)

// ErrAnsweredAtTerminal has Decide tell the relay so, when it is the cause of a cancelled context.
var ErrAnsweredAtTerminal = errors.New("answered at the terminal")

// NewClient returns a client for the relay and the key that the environment names. It makes no
// call, and its errors quote no value.
func NewClient(getenv func(string) string) (*ask.Client, error) {
	const keyFileVariable = ask.KeyVariable + envvalue.FileSuffix
	settings := map[string]string{}
	for _, name := range []string{longpoll.URLVariable, ask.KeyVariable, keyFileVariable} {
		value, err := envvalue.Clean(getenv(name))
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		settings[name] = value
	}
	key, err := envvalue.Secret(ask.KeyVariable, settings[ask.KeyVariable], settings[keyFileVariable])
	if err != nil {
		return nil, err
	}
	return ask.NewClient(ask.Config{URL: settings[longpoll.URLVariable], Key: key})
}

// Decide asks a question, which must have an ID, and returns its final answer. It
// calls waiting if the question goes to people. If ctx ends first, it withdraws the question.
func Decide(ctx context.Context, client *ask.Client, q ask.Question, waiting func()) (ask.Answer, error) {
	q.Timeout, q.Lease = cmp.Or(q.Timeout, ask.DefaultTimeout), lease
	ctx, cancel := context.WithTimeoutCause(ctx, q.Timeout+grace, errors.New("the relay gave no answer in time"))
	defer cancel()
	answer, err := client.Ask(ctx, q)
	if err == nil && answer.State == ask.Waiting {
		waiting()
		answer, err = client.Wait(ctx, q.ID)
	}
	if ctx.Err() == nil {
		return answer, err
	}

	cause := ask.Cancelled
	if errors.Is(context.Cause(ctx), ErrAnsweredAtTerminal) {
		cause = ask.AnsweredAtTerminal
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawLimit)
	defer cancel()
	_, _ = client.Withdraw(parting, q.ID, cause)
	return ask.Answer{}, context.Cause(ctx)
}

// Describe words a final answer, such as "denied by ana@example.com: not on a Friday". It holds
// what people typed, so pass it through Printable on its way to a terminal.
func Describe(answer ask.Answer) string {
	text := string(answer.State)
	switch answer.State {
	case ask.Expired:
		return "nobody answered in time"
	case ask.Withdrawn:
		return "the question was withdrawn: " + cmp.Or(answer.Reason, "no reason was given")
	}
	if answer.By != "" {
		text += " by " + answer.By
	}
	if answer.Reason != "" {
		text += ": " + answer.Reason
	}
	return text
}

// ShellLine returns a line from which bash would get exactly these words.
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // it fails only on a null byte, which no argument or path holds
	}
	return strings.Join(quoted, " ")
}

// Printable escapes whatever could move a terminal's cursor, start a new line or reorder this one.
// Package safetext does more, but building its tables would slow the start of every hook.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
