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
	"sync/atomic"
	"testing"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that the machine has no PostgreSQL server programs.
var ErrNotInstalled = errors.New("no initdb in PATH or /usr/lib/postgresql/*/bin: install PostgreSQL (Debian: postgresql)")

// Server is a PostgreSQL server on loopback, with its data in a temporary folder.
type Server struct {
	programs string
	dir      string
	settings []string
	port     string
	password string
	account  account
	names    atomic.Int64 // how many databases and roles have been named

	process *rig.Process // nil while stopped
}

// New starts a server that lasts as long as the test, or skips the test where
// PostgreSQL is not installed.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Launch(quick...)
	require(t, err)
	t.Cleanup(s.Close)
	return s
}

func require(t testing.TB, launchErr error) {
	t.Helper()
	if errors.Is(launchErr, ErrNotInstalled) {
		t.Skip(launchErr)
	}
	if launchErr != nil {
		t.Fatal(launchErr)
	}
}

// quick are the settings for tests. None cuts the power, so none needs to wait for the disk.
var quick = []string{"fsync=off", "full_page_writes=off", "autovacuum=off", "max_connections=300"}

// Launch creates and starts a server, which the caller must Close. Each setting is NAME=VALUE.
func Launch(settings ...string) (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: programs, dir: dir, settings: settings, password: rand.Text()}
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
	address, err := rig.FreeAddress()
	if err != nil {
		return err
	}
	_, s.port, err = net.SplitHostPort(address)
	return err
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), append(args, "-D", filepath.Join(s.dir, "data"))...)
	cmd.Dir = s.dir
	s.account.apply(cmd)
	return cmd
}

// Start starts a stopped server at its old address, and waits until it answers.
func (s *Server) Start() (err error) {
	if s.process != nil {
		return nil
	}
	args := []string{"-h", "127.0.0.1", "-p", s.port, "-c", "unix_socket_directories="}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	if s.process, err = rig.Start(s.command("postgres", args...)); err != nil {
		return err
	}
	if !answers(s.process, s.url("postgres")) {
		defer s.Stop()
		return fmt.Errorf("postgres did not start:\n%s", s.process.Output())
	}
	return nil
}

// answers waits until a server takes a connection, and reports false if it never does.
func answers(server *rig.Process, databaseURL string) bool {
	return await.Poll(func() bool { return !server.Running() || execute(databaseURL, `SELECT 1`) == nil }) && server.Running()
}

// Stop drops every connection and waits for the server to end. Its data stays.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	s.process.Signal(stopSignal)
	s.process.Wait()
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
	return fmt.Sprintf("postgres://relay:%s@127.0.0.1:%s/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) exec(statement string) error { return execute(s.url("postgres"), statement) }

func execute(databaseURL, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), await.Limit)
	defer cancel()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
