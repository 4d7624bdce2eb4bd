// Package install adds relay-ask's hook to a coding agent's settings, and finds what would keep
// the agent from running it.
package install

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"gaterelay/internal/ask"
	"gaterelay/internal/ask/hook"
)

// SettingsFile returns the user's own file for an agent's hooks.
func SettingsFile(agent hook.Agent, getenv func(string) string) (string, error) {
	home, err := agent.Home(getenv)
	if agent == hook.Claude {
		return filepath.Join(home, "settings.json"), err
	}
	return filepath.Join(home, "hooks.json"), err
}

// AddTo puts the hook in a settings file, or brings it up to date there, and reports whether the
// file changed. On an error the file is as it was.
func (h Hook) AddTo(path string) (changed bool, err error) {
	doc, current, err := readSettings(path)
	if err != nil {
		return false, fmt.Errorf("%w; mend it, and install again", err)
	}
	if current.Hooks == nil {
		doc = doc.set([]string{"hooks"}, jsontext.Value("{}"))
	}
	for _, event := range h.Agent.Events() {
		doc = h.addEntry(doc, event, current.Hooks[event])
	}
	if before, _ := os.ReadFile(path); bytes.Equal(before, doc) {
		return false, nil
	}
	return true, doc.save(path)
}

func (h Hook) addEntry(doc document, event string, groups []group) document {
	old, found := h.findIn(groups)
	h.Timeout = cmp.Or(h.Timeout, old.timeout, ask.DefaultTimeout)
	wanted := h.Entry(event)
	if !found {
		if groups == nil {
			doc = doc.set([]string{"hooks", event}, jsontext.Value("[]"))
		}
		// It goes last, since Codex knows the hooks that it trusts by their position.
		return doc.set([]string{"hooks", event, strconv.Itoa(len(groups))}, encode(group{Hooks: []Entry{wanted}}))
	}
	field := func(name string) []string {
		return []string{"hooks", event, strconv.Itoa(old.group), "hooks", strconv.Itoa(old.index), name}
	}
	command := old.before + h.command() + old.after
	if h.Timeout != old.timeout {
		command = old.before + wanted.Command + timeoutFlag.ReplaceAllString(old.after, "")
	}
	if command != old.Command {
		doc = doc.set(field("command"), encode(command))
	}
	if old.Timeout < wanted.Timeout {
		doc = doc.set(field("timeout"), encode(wanted.Timeout))
	}
	return doc
}

func encode[T group | string | float64](value T) jsontext.Value {
	text, _ := json.Marshal(value) // these types always encode
	return text
}
