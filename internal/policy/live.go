package policy

import (
	"sync"
	"sync/atomic"
	"time"
)

// Live is a policy file that can be read again while questions arrive. Each question
// sees one whole policy, the old or the new. It is safe for concurrent use.
type Live struct {
	path      string
	env       Environment
	reloading sync.Mutex // keeps an older reading from replacing a newer one
	current   atomic.Pointer[loadedPolicy]
}

type loadedPolicy struct {
	policy *Policy
	since  time.Time
}

// NewLive loads the policy at path, as Load does.
func NewLive(path string, env Environment) (*Live, error) {
	live := &Live{path: path, env: env}
	if err := live.Reload(); err != nil {
		return nil, err
	}
	live.env.running = true
	return live, nil
}

// Reload reads the file again. On an error the current policy stays.
func (l *Live) Reload() error {
	return l.replace(func() (*Policy, error) { return Load(l.path, l.env) })
}

func (l *Live) replace(load func() (*Policy, error)) error {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	policy, err := load()
	if err != nil {
		return err
	}
	if old := l.current.Load(); old == nil || old.policy.hash != policy.hash {
		l.current.Store(&loadedPolicy{policy, time.Now()})
	}
	return nil
}

// Current returns the policy in force.
func (l *Live) Current() *Policy { return l.current.Load().policy }

// Loaded returns the hash of the policy in force, and since when this process has had
// it. Reading an unchanged file again changes neither.
func (l *Live) Loaded() (hash string, since time.Time) {
	current := l.current.Load()
	return current.policy.hash, current.since
}
