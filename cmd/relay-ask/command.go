package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
)

// shellTool is what both coding agents call their shell, so that one rule covers all three askers.
const shellTool = "Bash"

// askAndRun asks about a command, and runs it only on an approval.
func askAndRun(o options) int {
	program, err := exec.LookPath(o.command[0]) // first, so that nobody is asked about a typing mistake
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return fail(exitNotFound, err)
	case err != nil:
		return fail(exitCannotRun, err)
	}
	q, err := questionAbout(o)
	if err != nil {
		return fail(exitNoDecision, err)
	}
	client, err := asker.NewClient(os.Getenv)
	if err != nil {
		return fail(exitNoDecision, err)
	}

	ctx, release := untilSignal()
	waited := false
	answer, err := asker.Decide(ctx, client, q, func() {
		waited = true
		say("waiting for an approval; Ctrl-C withdraws the question")
	})
	switch caught := release(); {
	case caught != 0:
		say("interrupted, so the command was not run")
		return dieOf(caught)
	case err != nil:
		say("not run: %v", err)
		return exitNoDecision
	case answer.State == ask.Approved:
		if waited {
			say("%s", asker.Describe(answer))
		}
		return become(program, o.command)
	}
	say("not run: %s", asker.Describe(answer))
	if answer.State == ask.Denied || answer.State == ask.Stopped {
		return exitDenied
	}
	return exitNoDecision
}

func questionAbout(o options) (ask.Question, error) {
	line, err := jsontext.AppendQuote(nil, asker.ShellLine(o.command...))
	if err != nil {
		return ask.Question{}, err
	}
	directory, err := os.Getwd()
	if err == nil {
		directory, err = filepath.EvalSymlinks(directory)
	}
	return ask.Question{
		ID: rand.Text(), Tool: shellTool, Arguments: fmt.Appendf(nil, `{"command":%s}`, line),
		Directory: directory, Purpose: o.purpose, Timeout: o.timeout,
	}, err
}

// untilSignal returns a context that a signal to stop ends. Its release gives signals their usual
// effect again, and returns the one that was caught, or 0.
func untilSignal() (ctx context.Context, release func() syscall.Signal) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup, which the command must inherit
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var caught syscall.Signal
	go func() {
		caught, _ = (<-signals).(syscall.Signal)
		cancel()
	}()
	return ctx, func() syscall.Signal {
		signal.Stop(signals)
		close(signals)
		<-ctx.Done()
		return caught
	}
}
