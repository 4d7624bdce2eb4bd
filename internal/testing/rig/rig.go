// Package rig builds the project's programs and runs them as processes, for tests
// and benchmarks.
package rig

import (
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gaterelay/internal/testing/await"
)

// Binaries are the paths of the built programs.
type Binaries struct{ Relay, Plugin, Ask string }

// Build compiles the programs into a folder, as a release does. It must be called
// from inside the module.
func Build(folder string) (Binaries, error) { return build("", folder) }

// build compiles the module that holds the folder source, or with "" the working folder.
func build(source, folder string) (Binaries, error) {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", folder+string(filepath.Separator))
	if source != "" {
		cmd.Args = append(cmd.Args, "-buildvcs=false") // an exported commit is in no repository
	}
	cmd.Args = append(cmd.Args, "gaterelay/cmd/...")
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return Binaries{}, fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binariesIn(folder), nil
}

func binariesIn(folder string) Binaries {
	return Binaries{Relay: filepath.Join(folder, "relay"), Plugin: filepath.Join(folder, "wardcell-plugin"), Ask: filepath.Join(folder, "relay-ask")}
}

// Env is a process's whole environment, so that nothing of the developer's own,
// such as a real token or a proxy, reaches it.
type Env map[string]string

// With returns a copy with more variables.
func (e Env) With(more Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	maps.Copy(merged, more)
	return merged
}

// Command prepares a program to run with only that environment.
func Command(path string, env Env, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = []string{}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// FreeAddress returns a loopback address that nothing listens on just now.
func FreeAddress() (string, error) {
	// A child that was forked meanwhile would hold these sockets open until it had run its program.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	// A connection that this side closes first lingers in TIME_WAIT. The system then
	// hands the port to nobody else, though a program that names it can still listen.
	address := listener.Addr().String()
	client, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return "", err
	}
	return address, server.Close()
}

// Process is a running program.
type Process struct {
	cmd *exec.Cmd
	// output is a file, and not a pipe, so that a line can be read as soon as it is written.
	output *os.File
	exited chan struct{}
}

// Start runs a command, and keeps the output that the caller has not redirected.
func Start(cmd *exec.Cmd) (*Process, error) {
	output, err := os.CreateTemp("", "rig-output-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(output.Name()) // it stays open until the Process is collected
	p := &Process{cmd: cmd, output: output, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = output
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	return p, nil
}

// Serve starts `relay serve` on env's RELAY_LISTEN, and waits until it is ready.
func (b Binaries) Serve(env Env) (*Process, error) {
	p, err := Start(Command(b.Relay, env, "serve"))
	if err != nil {
		return nil, err
	}
	if err := p.AwaitOK("http://" + env["RELAY_LISTEN"] + "/readyz"); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// AwaitOK polls a URL until it answers 200, or the process exits.
func (p *Process) AwaitOK(url string) error {
	client := &http.Client{Timeout: await.Limit, Transport: &http.Transport{DisableKeepAlives: true}}
	ready := func() bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	switch inTime := await.Poll(func() bool { return !p.Running() || ready() }); {
	case !p.Running():
		return fmt.Errorf("%s exited:\n%s", p.cmd.Path, p.Output())
	case !inTime:
		return fmt.Errorf("%s did not become ready:\n%s", p.cmd.Path, p.Output())
	}
	return nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what the process has written so far.
func (p *Process) Output() string {
	text, _ := io.ReadAll(io.NewSectionReader(p.output, 0, math.MaxInt64)) // what cannot be read shows as missing
	return string(text)
}

// Said reports whether the output holds some text.
func (p *Process) Said(text string) bool { return strings.Contains(p.Output(), text) }

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait returns the exit code. A process that does not end by itself is killed, and gives -1.
func (p *Process) Wait() int {
	select {
	case <-p.exited:
	case <-time.After(await.Limit):
		p.Kill()
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}
