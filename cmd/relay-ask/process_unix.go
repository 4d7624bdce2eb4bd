//go:build unix

package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// become replaces this process with the command, which so gets its signals and its terminal, and
// gives its exit status. It returns only if that fails.
func become(program string, args []string) int {
	err := syscall.Exec(program, args, os.Environ())
	return fail(exitCannotRun, fmt.Errorf("%s: %w", program, err))
}

// dieOf ends this process by the signal itself, which tells a shell to stop its script too.
func dieOf(signal syscall.Signal) int {
	_ = syscall.Kill(os.Getpid(), signal)
	time.Sleep(time.Second) // another thread may be the one to take it
	return 128 + int(signal)
}
