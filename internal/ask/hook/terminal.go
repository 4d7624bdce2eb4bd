package hook

// Claude Code shows its own prompt while the hook waits, and the first answer wins. A yes at the
// terminal sends the hook no signal, so the card would stay open, and a reviewer could "deny" a
// call that had run. Two things prevent that:
//
//   - The waiting hook watches Claude Code's status file, which shows at once that the prompt has
//     gone. That file is undocumented, and shows nothing while another prompt is up.
//   - The hook runs again after each call. If it finds the trace of a question that the relay
//     did not approve, the terminal allowed the call, and it tells the relay. That is sure, but
//     comes only when the call has ended.

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/asker"
)

const (
	glance = 100 * time.Millisecond
	// goneGlances is how long the prompt must stay away. There is a gap between two prompts, and
	// the first one seen may have been the previous call's.
	goneGlances = 10
	// startSlack allows for the time that Claude Code takes to start a call, and a hook.
	startSlack = 5 * time.Second
	// traceLife is longer than any call runs.
	traceLife = 48 * time.Hour
)

// awaitTerminal returns asker.ErrAnsweredAtTerminal once that is so, or nil when ctx ends.
func (h Hook) awaitTerminal(ctx context.Context, e event, t trace) error {
	prompted, gone := false, 0
	for gone < goneGlances && !t.isTaken() {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(glance):
		}
		switch up, known := h.promptIsUp(e); {
		case up:
			prompted, gone = true, 0
		case known && prompted:
			gone++
		}
	}
	return asker.ErrAnsweredAtTerminal
}

func (h Hook) promptIsUp(e event) (up, known bool) {
	home, err := h.Agent.Home(h.Getenv)
	// A subagent's prompt may be held back until its hook has ended, so any on show is another's.
	if err != nil || e.Subagent != "" {
		return false, false
	}
	var session struct{ SessionID, Status string }
	text, _ := os.ReadFile(filepath.Join(home, "sessions", h.Getenv("CLAUDE_PID")+".json"))
	if json.Unmarshal(text, &session) != nil || session.SessionID != e.Session {
		return false, false
	}
	return session.Status == "waiting", true
}

// reportRun tells the relay of a call that ran without its approval. After nearly every call
// there is no trace, and so no request.
func (h Hook) reportRun(ctx context.Context, e event) {
	t, found := takeTrace(e)
	if !found {
		return
	}
	if e.DurationMS != nil && !t.Ended.IsZero() {
		started := time.Now().Add(-time.Duration(*e.DurationMS) * time.Millisecond)
		if started.After(t.Ended.Add(startSlack)) {
			return // a later call that only looks the same, and that needed no permission
		}
	}
	client, err := asker.NewClient(h.Getenv)
	if err != nil {
		return
	}
	_, err = client.Withdraw(ctx, t.ID, ask.RanAtTerminal)
	if err == nil || errors.Is(err, ask.ErrNotFound) {
		return
	}
	// The relay may be restarting, which Wait rides out. Claude Code does not wait for this hook.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, _ = client.Wait(ctx, t.ID)
	_, _ = client.Withdraw(ctx, t.ID, ask.RanAtTerminal)
}

// A trace is a file, named after a call, that holds the id of the question about it. It holds
// nothing of the call itself.
type trace struct {
	path  string // empty if it could not be written; asking goes on without it
	ID    string
	Ended time.Time `json:",omitzero"` // when the hook stopped waiting
}

func tracePath(e event) (string, error) {
	cache, err := os.UserCacheDir()
	input := jsontext.Value(e.Input).Clone()
	err = errors.Join(err, input.Canonicalize())
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", e.Session, e.Subagent, e.Tool, []byte(input)))
	return filepath.Join(cache, "relay-ask", hex.EncodeToString(name[:])), err
}

func leaveTrace(e event, id string) trace {
	path, err := tracePath(e)
	t := trace{path: path, ID: id}
	if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || t.write() != nil {
		return trace{}
	}
	return t
}

func takeTrace(e event) (t trace, found bool) {
	path, err := tracePath(e)
	if err != nil {
		return t, false
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return t, false
	}
	_ = os.Remove(path)
	err = json.Unmarshal(text, &t)
	return t, err == nil
}

func (t trace) write() error {
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(t.path, text, 0o600)
}

// isTaken reports whether the call has run.
func (t trace) isTaken() bool {
	_, err := os.Stat(t.path)
	return t.path != "" && errors.Is(err, fs.ErrNotExist)
}

// finish removes the trace of an approved call. Any other stays, in case the call is running.
func (t trace) finish(approved bool) {
	switch {
	case t.path == "", t.isTaken():
	case approved:
		_ = os.Remove(t.path)
	default:
		t.Ended = time.Now()
		_ = t.write()
		removeOldTraces(filepath.Dir(t.path))
	}
}

func removeOldTraces(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > traceLife {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
