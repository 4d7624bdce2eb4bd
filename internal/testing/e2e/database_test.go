package e2e_test

import (
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"gaterelay/internal/approval"
	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
)

func (s *site) usePostgres(url string) {
	s.env["RELAY_DATABASE"], s.env["RELAY_SEAL_KEY"] = url, "seal-key-0123456789-0123456789-0123456789"
}

func TestADeletedDatabaseFileStopsTheRelayAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", "-wal", "*"} {
		t.Run("relay.db"+suffix, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			gate := s.addGate(gatesim.Config{})
			s.serve()
			gate.raise(callOf("before"))
			files, err := filepath.Glob(s.env["RELAY_DATABASE"] + suffix) // with "*", the seal key too
			check(t, err)
			for _, file := range files {
				check(t, os.Remove(file))
			}

			await.Until(t, "an idle relay to stop being ready", func() bool {
				return anyone(t).open(s.url+"/readyz").status == http.StatusServiceUnavailable
			})
			equal(t, "status", gate.refused(callOf("after")).WebhookStatus, http.StatusServiceUnavailable)
			awaitOutput(t, s.relay, "was deleted or replaced while the database was open: ")
			s.relay.Kill()
			lacks(t, s.slack.text(), "after")

			if advice := regexp.MustCompile("`relay restore (.+?)`").FindStringSubmatch(s.relay.Output()); advice != nil {
				s.run(0, "restore", advice[1])
			}
			s.serve()
			contains(t, s.run(0, "log"), "before")
		})
	}
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	s, backup := newSite(t), filepath.Join(t.TempDir(), "backup.db")
	gate := s.addGate(gatesim.Config{})
	s.serve()
	gate.raise(callOf("before"))
	contains(t, s.run(0, "backup", backup), "verified", "1 request (1 open)")
	contains(t, s.run(1, "backup", backup), "never replaces")
	gate.raise(callOf("later"))
	contains(t, s.run(1, "restore", backup), "stop it first")
	s.relay.Kill()

	report := s.run(0, "restore", backup)
	contains(t, report, "1 request", "cap")
	s.serve()
	contains(t, s.run(0, "log"), "before")
	lacks(t, s.run(0, "log"), "later")
	s.relay.Kill()

	s.run(0, "restore", regexp.MustCompile(`relay restore (.+)`).FindStringSubmatch(report)[1])
	contains(t, s.run(0, "log"), "before", "later")

	contains(t, s.run(2, "backup", "-"), "name of a file")
	s.usePostgres("postgres://relay@127.0.0.1/relay")
	contains(t, s.run(1, "backup", backup+"2"), "pg_dump")
	contains(t, s.run(1, "restore", backup), "pg_restore")
}

func TestARestoreEndsGrantsAndClaimsNothingOfWhatWasOpen(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			s, gate := newOwnPageSite(t)
			s.env["RELAY_IDENTITY_HEADER"], s.env["RELAY_TRUSTED_PROXIES"] = identityHeader, "127.0.0.1"
			s.setPolicy("rules: []")
			file := filepath.Join(t.TempDir(), "backup")
			backUp, restore := func() { s.run(0, "backup", file) }, func() { s.run(0, "restore", file) }
			if database == "postgres" {
				s.usePostgres(pgtest.Database(t))
				backUp = func() {
					pgtest.Run(t, "pg_dump", "--format", "custom", "--table", "relay_*", "--file", file, s.env["RELAY_DATABASE"])
				}
				restore = func() {
					s.usePostgres(pgtest.Database(t))
					pgtest.Run(t, "pg_restore", "--no-owner", "--single-transaction", "--dbname", s.env["RELAY_DATABASE"], file)
				}
			}
			s.serve()
			approver, inbox := anyone(t).with(identityHeader, lead), s.url+"/review/"
			approver.post(inbox+gate.raise(riskyCall).ApprovalID, url.Values{"outcome": {"approve"}, "grant": {"1h"}})
			gate.raise(riskyCall).heard(approval.Approve, "grant:"+lead)
			refund := gate.raise(callOf("refund"))
			s.awaitEvent(refund, "posted")
			gate.awaitWatched(refund)
			backUp()
			approver.post(inbox+refund.ApprovalID, url.Values{"outcome": {"approve"}})
			s.slack.awaitClosed("refund", "Approved")
			s.relay.Kill()

			restore()
			s.serve()
			s.awaitEvent(refund, "closed")
			contains(t, s.read(0, "log", "--id", refund.ApprovalID, "--event", "closed"), "outcome unknown")
			s.slack.await("refund", "Outcome unknown")
			lacks(t, s.slack.text(), "Nobody answered")
			contains(t, s.read(0, "log", "--event", "grant_ended"), "restore")
			contains(t, s.read(0, "report"), "1 had an outcome that is unknown")
			s.awaitEvent(gate.raise(riskyCall), "posted")
			equal(t, "runs waiting", gate.Pending(), 1)

			s.relay.Kill()
			s.serve()
			equal(t, "restores", strings.Count(s.read(0, "log", "--event", "restored", "--format", "jsonl"), "\n"), 1)
		})
	}
}

func TestDoctorReadsTheWholeDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate, path := s.addGate(gatesim.Config{}), s.env["RELAY_DATABASE"]
	s.serve()
	gate.raise(riskyCall)
	contains(t, s.run(0, "doctor"), "1 request (1 open)")
	s.relay.Kill()

	check(t, os.Rename(path+".key", path+".key.away"))
	contains(t, failure(t, s.run(1, "doctor")), "another key")
	check(t, os.Rename(path+".key.away", path+".key"))

	db, err := sql.Open("sqlite", path)
	check(t, err)
	_, err = db.Exec(`UPDATE relay_questions SET question = x'00'`)
	check(t, err)
	check(t, db.Close())
	contains(t, failure(t, s.run(1, "doctor")), "damaged", "seq 1 ")
	contains(t, s.run(1, "serve"), "damaged", "seq 1 ")
}

func TestDoctorAndServeRefuseAPostgresThatCannotWork(t *testing.T) {
	t.Parallel()
	server, s := pgtest.New(t), newSite(t)
	s.addGate(gatesim.Config{})
	direct := server.Database(t)
	_, guest := server.Guest(t, direct)
	for url, cause := range map[string]string{
		guest + "&search_path=pg_catalog": "may not create tables", // true of every version's defaults
		server.Pooled(t, direct, "pool_mode = transaction") + "&default_query_exec_mode=exec": "pool_mode=session",
	} {
		s.usePostgres(url)
		contains(t, failure(t, s.run(1, "doctor")), cause)
		contains(t, s.run(1, "serve"), cause)
	}
	s.usePostgres(server.Pooled(t, direct, "pool_mode = session"))
	s.run(0, "doctor")
	s.serve()
}
