//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"gaterelay/internal/testing/rig"
)

// lab holds the options of a run, the rows that it has measured, and all that must be cleaned up after it.
type lab struct {
	binaries rig.Binaries
	shrink   int
	rows     strings.Builder

	mu       sync.Mutex
	cleanups []func()
}

// branch returns a lab that can be used beside this one, and is cleaned up with it at the latest.
func (l *lab) branch() *lab {
	branch := &lab{binaries: l.binaries, shrink: l.shrink}
	l.cleanup(func() { branch.unwind(0) })
	return branch
}

// failure ends one measure, as t.Fatal ends one test. Only check raises it, and
// only on the measure's own goroutine.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// attempt runs a measure, and reports whether it reached its end.
func (l *lab) attempt(name string, run func(*lab)) (ok bool) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintf(os.Stderr, "%s failed: %v\n", name, cause.error)
		default:
			panic(cause)
		}
	}()
	defer l.scope()()
	run(l)
	return true
}

// scope returns a function that cleans up whatever is started from now on.
func (l *lab) scope() (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	depth := len(l.cleanups)
	return func() { l.unwind(depth) }
}

func (l *lab) unwind(depth int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for last := len(l.cleanups) - 1; last >= depth; last-- {
		l.cleanups[last]()
		l.cleanups = l.cleanups[:last]
	}
}

func (l *lab) cleanup(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanups = append(l.cleanups, f)
}

// count applies -shrink.
func (l *lab) count(n int) int { return max(1, n/l.shrink) }

func (l *lab) folder() string {
	folder := must(os.MkdirTemp("", "relay-bench-"))
	l.cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

func (l *lab) file(name, content string) string {
	path := filepath.Join(l.folder(), name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serve returns the loopback URL of a handler.
func (l *lab) serve(h http.Handler) string {
	server := httptest.NewServer(h)
	l.cleanup(server.Close)
	return server.URL
}

// start runs a server with its log in a file, and waits until readyURL answers.
func (l *lab) start(readyURL, path string, env rig.Env, args ...string) *rig.Process {
	log := must(os.Create(filepath.Join(l.folder(), "log")))
	defer log.Close()
	cmd := rig.Command(path, env, args...)
	cmd.Stdout, cmd.Stderr = log, log
	process := must(rig.Start(cmd))
	l.cleanup(process.Kill)
	if err := process.AwaitOK(readyURL); err != nil {
		check(fmt.Errorf("%w%s", err, must(os.ReadFile(log.Name()))))
	}
	return process
}
