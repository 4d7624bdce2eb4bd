package policy_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/internal/policy"
	"gaterelay/internal/testing/policytest"
)

const (
	watchedOneRule  = "rules:\n  - {name: no-mail, match: {tool: send_email}, decide: deny}\n"
	watchedTwoRules = watchedOneRule + "  - {name: no-sql, match: {tool: run_sql}, decide: deny}\n"
)

// watched is a policy file in a folder that is laid out like a mounted ConfigMap.
type watched struct {
	*testing.T
	folder  string
	live    *policy.Live
	watcher *policy.Watcher
}

func watch(t *testing.T, test func(w watched)) {
	synctest.Test(t, func(t *testing.T) {
		w := watched{T: t, folder: t.TempDir()}
		w.swapConfigMap("..first", "rules: []")
		w.must(os.Symlink("..data/policy.yaml", w.path("policy.yaml")))
		live, err := policy.NewLive(w.path("policy.yaml"), policytest.Environment())
		w.must(err)
		w.live, w.watcher = live, live.Watch()
		test(w)
	})
}

func (w watched) path(name string) string { return filepath.Join(w.folder, name) }

func (w watched) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w watched) write(name, text string) { w.must(os.WriteFile(w.path(name), []byte(text), 0o600)) }

func (w watched) swapConfigMap(version, text string) {
	w.must(os.Mkdir(w.path(version), 0o700))
	w.write(version+"/policy.yaml", text)
	w.must(errors.Join(os.Symlink(version, w.path("..data_tmp")), os.Rename(w.path("..data_tmp"), w.path("..data"))))
}

// expect polls for a while, and checks what came of each reload and how many rules are in force after it.
func (w watched) expect(within time.Duration, rules string, outcomes ...string) {
	w.Helper()
	var got []string
	for range within / policy.WatchInterval {
		time.Sleep(policy.WatchInterval)
		if reload := w.watcher.Poll(); reload != nil {
			outcome := "reloaded"
			if err := reload(); err != nil {
				outcome = err.Error()
			}
			got = append(got, outcome)
		}
	}
	matches := len(got) == len(outcomes)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.Contains(got[i], outcomes[i])
	}
	if summary := w.live.Current().Summary(); !matches || !strings.Contains(summary, rules) {
		w.Errorf("got %q and %s, want %q and %s", got, summary, outcomes, rules)
	}
}

func TestWatchSeesEveryWayOfChangingAFile(t *testing.T) {
	watch(t, func(w watched) {
		w.expect(time.Minute, "0 rules")

		w.swapConfigMap("..second", watchedOneRule)
		w.expect(4*time.Second, "1 rule", "reloaded")

		w.write("policy.yaml.new", watchedTwoRules)
		w.must(os.Rename(w.path("policy.yaml.new"), w.path("policy.yaml")))
		w.expect(4*time.Second, "2 rules", "reloaded")

		w.write("policy.yaml", watchedOneRule)
		w.expect(4*time.Second, "1 rule", "reloaded")
		w.expect(time.Minute, "1 rule")
	})
}

func TestWatchSeesAChangeMadeBeforeItsFirstPoll(t *testing.T) {
	watch(t, func(w watched) {
		w.write("policy.yaml", watchedOneRule)
		w.expect(4*time.Second, "1 rule", "reloaded")
	})
}

func TestWatchWaitsForAWriteToFinish(t *testing.T) {
	watch(t, func(w watched) {
		w.must(os.Remove(w.path("policy.yaml")))
		w.expect(2*time.Second, "0 rules")
		for _, partial := range []string{"", watchedOneRule[:20], watchedOneRule} { // the last is a valid policy
			w.write("policy.yaml", partial)
			w.expect(2*time.Second, "0 rules")
		}
		w.write("policy.yaml", watchedTwoRules)
		w.expect(4*time.Second, "2 rules", "reloaded")
	})
}

func TestWatchLoadsTheTextThatSettled(t *testing.T) {
	watch(t, func(w watched) {
		w.write("policy.yaml", watchedTwoRules)
		w.watcher.Poll()
		time.Sleep(4 * time.Second)
		reload := w.watcher.Poll()
		w.write("policy.yaml", watchedOneRule)
		w.must(reload())
		w.expect(0, "2 rules")
	})
}

func TestWatchReportsABadFileOnceAndThenItsRepair(t *testing.T) {
	watch(t, func(w watched) {
		w.write("policy.yaml", watchedOneRule)
		w.must(w.live.Reload()) // as by SIGHUP
		w.expect(time.Minute, "1 rule")

		w.write("policy.yaml", "")
		w.expect(time.Minute, "1 rule", "is empty")
		w.write("policy.yaml", "rules: [")
		w.expect(time.Minute, "1 rule", "policy.yaml: ")
		w.must(os.Remove(w.path("policy.yaml")))
		w.expect(time.Minute, "1 rule", "cannot read")
		w.write("policy.yaml", watchedOneRule)
		w.expect(time.Minute, "1 rule", "reloaded")
	})
}
