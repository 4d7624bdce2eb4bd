//go:build unix

package faults_test

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

// programsOf skips the test in a copy of the project that has no history.
func programsOf(t *testing.T, release rig.Release) rig.Binaries {
	t.Helper()
	released, err := release.Build()
	if errors.Is(err, rig.ErrNoHistory) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return released
}

// rollFrom replaces a released relay on PostgreSQL under traffic, and no call may fail.
func (w *world) rollFrom(released rig.Binaries) {
	t := w.t
	old := w.serveWith(released)
	open := w.leaveOpen()
	stop := w.load()
	w.awaitMore(20)

	// The new relay forwards to the old one, which is still writing its own format.
	upgraded := w.serve()
	w.awaitMore(30)
	if !old.active() {
		t.Fatal("the old relay lost its place to one that had only started")
	}
	if code := old.Stop(); code != 0 {
		t.Errorf("the old relay exited with %d", code)
	}
	await.Until(t, "the new relay is active", upgraded.active)
	w.awaitMore(30)
	stop()
	w.deny(open...)
	allAnswered(t, w.settle())
	for _, failure := range w.balancer.failures() {
		t.Errorf("a call failed: %s", failure)
	}
}

func TestUpgradeFromFormat2(t *testing.T) {
	t.Parallel()
	released := programsOf(t, rig.Format2)

	t.Run("rolling, under traffic", func(t *testing.T) {
		t.Parallel()
		newWorld(t, pgtest.Database(t), 10*time.Minute).rollFrom(released)
	})
	t.Run("what it stored in SQLite", func(t *testing.T) {
		t.Parallel()
		newWorld(t, filepath.Join(t.TempDir(), "relay.db"), 10*time.Minute).inheritFrom(released)
	})
	t.Run("what it stored in PostgreSQL", func(t *testing.T) {
		t.Parallel()
		newWorld(t, pgtest.Database(t), 10*time.Minute).inheritFrom(released)
	})
}

func TestUpgradeFromFormat1(t *testing.T) {
	t.Parallel()
	released := programsOf(t, rig.Format1)

	t.Run("rolling, under traffic", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, pgtest.Database(t), 10*time.Minute)
		w.rollFrom(released)
		late := must(rig.Start(rig.Command(released.Relay, w.env.With(rig.Env{"RELAY_LISTEN": must(rig.FreeAddress())}), "serve")))
		if late.Wait() != 1 || !late.Said("newer relay") {
			t.Errorf("an old relay did not refuse the migrated database: %s", late.Output())
		}
	})

	t.Run("an old standby forwards to the new relay, and never takes over", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, pgtest.Database(t), 10*time.Minute)
		oldActive, oldStandby := w.serveWith(released), w.serveWith(released)
		open := w.leaveOpen()
		upgraded := w.serve()
		oldStandby.Signal(syscall.SIGSTOP) // so that the new relay wins
		oldActive.Stop()
		await.Until(t, "the new relay is active", upgraded.active)
		oldStandby.Signal(syscall.SIGCONT)

		w.balancer.use(oldStandby)
		w.deny(open...)
		upgraded.Stop()
		if oldStandby.Wait() != 1 || !oldStandby.Said("newer relay") {
			t.Errorf("the old standby did not refuse the migrated database: %s", oldStandby.Output())
		}
		w.serve()
		allAnswered(t, w.settle())
	})

	t.Run("SQLite, after kill -9", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t, filepath.Join(t.TempDir(), "relay.db"), 10*time.Minute)
		old := w.serveWith(released)
		open := w.leaveOpen()
		old.Kill()
		w.serve()
		w.deny(open...)
		allAnswered(t, w.settle())
	})
}

// Plugins are installed on the sandboxes' hosts, and are often upgraded long after the relay.
func TestReleasedPluginsWorkWithThisRelay(t *testing.T) {
	t.Parallel()
	for _, release := range []rig.Release{rig.Format1, rig.Format2} {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, filepath.Join(t.TempDir(), "relay.db"), 10*time.Minute)
			w.sandbox, w.sources = w.startSandbox(programsOf(t, release), "box"), []approval.Source{approval.SourceWardcell}
			first := w.serve()
			open := w.leaveOpen()
			first.Stop()
			w.serve()
			for _, f := range []fate{allowedByRule, barredByRule, approved} {
				w.escalate(plan{Source: approval.SourceWardcell, Fate: f})
			}
			w.deny(open...)
			allAnswered(t, w.settle())
		})
	}
}
