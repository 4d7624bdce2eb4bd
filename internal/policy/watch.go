package policy

import "time"

const (
	// WatchInterval is how often to call Watcher.Poll.
	WatchInterval = 500 * time.Millisecond
	// settleTime is how long a file must stay the same to be taken as finished.
	settleTime = 3 * time.Second
)

// Watcher notices when the file of a Live policy has changed and then stayed the same. It
// compares what the path holds, so it sees a write in place, an editor's rename and a swap
// of Kubernetes' symbolic links alike. One goroutine may use it.
type Watcher struct {
	live *Live

	seen     string // the file's hash, or why it has none
	since    time.Time
	handled  bool // what was seen has been acted on
	rejected bool // the last reload failed, so even a return to the policy in force is news
}

// Watch returns a Watcher of the policy's file.
func (l *Live) Watch() *Watcher { return &Watcher{live: l} }

// Poll reads the file. Once for each change that has settled, it returns a function to call in
// place of Live.Reload, and otherwise nil. That function loads the very text that settled:
// by then the next write may be under way.
func (w *Watcher) Poll() (reload func() error) {
	data, readErr := readFile(w.live.path)
	seen := hashOf(data)
	if readErr != nil {
		seen = readErr.Error()
	}
	if seen != w.seen {
		w.seen, w.since, w.handled = seen, time.Now(), false
	}
	if w.handled || time.Since(w.since) < settleTime {
		return nil
	}
	w.handled = true
	if seen == w.live.Current().hash && !w.rejected {
		return nil
	}
	return func() error {
		err := w.live.replace(func() (*Policy, error) {
			if readErr != nil {
				return nil, readErr
			}
			return Parse(w.live.path, data, w.live.env)
		})
		w.rejected = err != nil
		return err
	}
}
