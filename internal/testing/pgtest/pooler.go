package pgtest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gaterelay/internal/testing/rig"
)

// Pooled starts a PgBouncer in front of the server, for as long as the test lasts, and
// returns the URL of the same database through it. Each setting is a line of
// pgbouncer.ini, such as "pool_mode = transaction". It skips the test where PgBouncer
// is not installed.
func (s *Server) Pooled(t testing.TB, databaseURL string, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("no pgbouncer in PATH or /usr/sbin: install PgBouncer (Debian: pgbouncer)")
		}
	}
	pooled, err := url.Parse(databaseURL)
	if err == nil {
		pooled.Host, err = rig.FreeAddress()
	}
	if err != nil {
		t.Fatal(err)
	}
	configFile, err := s.writePoolerConfig(pooled.Port(), settings)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, configFile)
	s.account.apply(cmd)
	process, err := rig.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Kill)
	if !answers(process, pooled.String()) {
		t.Fatalf("pgbouncer did not start:\n%s", process.Output())
	}
	return pooled.String()
}

// writePoolerConfig writes in the server's folder, which only the server's account can enter.
func (s *Server) writePoolerConfig(port string, settings []string) (string, error) {
	configFile, usersFile := filepath.Join(s.dir, "pgbouncer-"+port+".ini"), filepath.Join(s.dir, "pgbouncer-"+port+".users")
	if err := os.WriteFile(usersFile, fmt.Appendf(nil, "%q %q\n", "relay", s.password), 0o644); err != nil {
		return "", err
	}
	return configFile, os.WriteFile(configFile, fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
%s
`, s.port, port, usersFile, strings.Join(settings, "\n")), 0o644)
}
