package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// become runs the command on this console, and returns its exit status.
func become(program string, args []string) int {
	// The console sends Ctrl-C to the command too, and this process must stay to report how it ends.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	command := exec.Cmd{Path: program, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	err := command.Run()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		return fail(exitCannotRun, err)
	}
	return command.ProcessState.ExitCode()
}

// dieOf returns the status that a shell would give to a process that the signal ended.
func dieOf(signal syscall.Signal) int { return 128 + int(signal) }
