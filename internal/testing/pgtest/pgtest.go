// Package pgtest runs a throwaway PostgreSQL server, and PgBouncer before it, for tests and benchmarks.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that the machine has no PostgreSQL server programs.
var ErrNotInstalled = errors.New("no initdb in PATH or /usr/lib/postgresql/*/bin: install PostgreSQL (Debian: postgresql)")

// Server is a PostgreSQL server on loopback, with its data in a temporary folder.
type Server struct {
	programs string
	dir      string
	port     int
	password string
	account  account
	names    atomic.Int64 // how many databases and roles have been named

	process *exec.Cmd // nil while stopped
	exited  chan struct{}
}

// New starts a server that lasts as long as the test, or skips the test where
// PostgreSQL is not installed.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Launch()
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch creates and starts a server, which the caller must Close.
func Launch() (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: programs, dir: dir, password: rand.Text()}
	if err = s.create(); err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Run runs one of PostgreSQL's programs, such as pg_dump, which must succeed.
func Run(t testing.TB, program string, args ...string) {
	t.Helper()
	programs, err := findPrograms()
	if err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command(filepath.Join(programs, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func findPrograms() (string, error) {
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, path)
	}
	if len(candidates) == 0 {
		return "", ErrNotInstalled
	}
	path, err := filepath.EvalSymlinks(candidates[len(candidates)-1])
	return filepath.Dir(path), err
}

func (s *Server) create() (err error) {
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(s.password), 0o600); err != nil {
		return err
	}
	if s.account, err = serverAccount(s.dir, passwordFile); err != nil {
		return err
	}
	initdb := s.command("initdb", "--username=relay", "--pwfile="+passwordFile, "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.port = listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), append(args, "-D", filepath.Join(s.dir, "data"))...)
	cmd.Dir = s.dir
	s.account.apply(cmd)
	return cmd
}

// Start starts a stopped server at its old address, and waits until it answers.
func (s *Server) Start() error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := s.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-c", "unix_socket_directories=")
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()

	for giveUp := time.After(time.Minute); s.exec(`SELECT 1`) != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-giveUp:
		}
		s.Stop()
		out, _ := os.ReadFile(log.Name())
		return fmt.Errorf("postgres did not start:\n%s", out)
	}
	return nil
}

// Stop drops every connection and waits for the server to end. Its data stays.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	if s.process.Process.Signal(stopSignal) != nil {
		_ = s.process.Process.Kill()
	}
	<-s.exited
	s.process = nil
}

// Close stops the server and deletes its data.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
}

// NewDatabase creates an empty database and returns its URL.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprintf("relay%d", s.names.Add(1))
	return s.url(name), s.exec(`CREATE DATABASE ` + name + ` TEMPLATE template0`)
}

// Database is NewDatabase for a test.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	databaseURL, err := s.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return databaseURL
}

// Guest makes a role with no privileges but those that it is then granted, and returns
// its name and the URL of the same database for it.
func (s *Server) Guest(t testing.TB, databaseURL string) (role, guestURL string) {
	t.Helper()
	role = fmt.Sprintf("guest%d", s.names.Add(1))
	guest, err := url.Parse(databaseURL)
	if err == nil {
		err = s.exec(fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'`, role, s.password))
	}
	if err != nil {
		t.Fatal(err)
	}
	guest.User = url.UserPassword(role, s.password)
	return role, guest.String()
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://relay:%s@127.0.0.1:%d/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
