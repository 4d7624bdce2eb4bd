package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"testing"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
)

// The protocol is spelled out here, so that a change to the product's own types shows.
type (
	destination struct {
		Host     string `json:"host"`
		Port     int    `json:"port"`
		Protocol string `json:"protocol"`
		Method   string `json:"method,omitempty"`
		Path     string `json:"path,omitempty"`
		Zone     string `json:"zone,omitempty"`
	}
	rpcMessage struct {
		JSONRPC            string
		Method             string
		ID, Params, Result json.RawMessage
	}
)

const (
	allowedOnce    = `{"approved":true,"scope":"once"}`
	allowedRequest = `{"approved":true,"scope":"always","applies_to":"request"}`
	allowedHost    = `{"approved":true,"scope":"always","applies_to":"host"}`
	denied         = `{"approved":false}`
)

func get(host, path string) destination {
	return destination{Host: host, Port: 443, Protocol: "http", Method: "GET", Path: path, Zone: "work"}
}

func (s *site) addWardcell() {
	s.env["RELAY_WARDCELL_SECRET"], s.env["RELAY_PUBLIC_URL"] = wardcellSecret, s.url
}

func newWardcellSite(t *testing.T) *site {
	s := newSite(t)
	s.addWardcell()
	return s
}

// sandbox plays wardcell to the built plugin.
type sandbox struct {
	*rig.Process
	t     *testing.T
	stdin io.WriteCloser

	mu     sync.Mutex
	stdout []rpcMessage
}

func (s *site) startSandbox(name string) *sandbox {
	s.t.Helper()
	return startSandbox(s.t, rig.Env{"RELAY_URL": s.url, "RELAY_WARDCELL_SECRET": wardcellSecret, "RELAY_SANDBOX_NAME": name})
}

func startSandbox(t *testing.T, env rig.Env) *sandbox {
	t.Helper()
	cmd := rig.Command(binaries.Plugin, env)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, pluginEnd, err := os.Pipe()
	check(t, err)
	defer pluginEnd.Close()
	cmd.Stdout = pluginEnd
	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	b := &sandbox{Process: start(t, cmd), t: t, stdin: stdin}
	reading.Go(func() { b.read(stdout) })

	b.send(`{"jsonrpc":"2.0","id":"init","method":"wardcell.init"}`)
	b.hears("init", `{"features":["approvals.network"]}`)
	return b
}

func (b *sandbox) read(stdout io.ReadCloser) {
	defer stdout.Close()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		lacks(b.t, lines.Text(), "/review/", wardcellSecret)
		var m rpcMessage
		if json.Unmarshal(lines.Bytes(), &m) != nil || m.JSONRPC != "2.0" {
			b.t.Errorf("stdout carries something besides the protocol: %s", lines.Text())
		}
		b.mu.Lock()
		b.stdout = append(b.stdout, m)
		b.mu.Unlock()
	}
}

func (b *sandbox) send(line string) {
	b.t.Helper()
	_, err := io.WriteString(b.stdin, line+"\n")
	check(b.t, err)
}

func (b *sandbox) find(match func(rpcMessage) bool) (m rpcMessage, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.stdout, match); i >= 0 {
		return b.stdout[i], true
	}
	return m, false
}

// jsonOf spells an id, which may be a string, a number or null.
func jsonOf(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// ask returns once the question is acknowledged.
func (b *sandbox) ask(id any, to destination) {
	b.t.Helper()
	b.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"approvals.network","params":%s}`, jsonOf(id), jsonOf(to)))
	await.Until(b.t, "wardcell.pending", func() bool {
		_, found := b.find(func(m rpcMessage) bool {
			return m.Method == "wardcell.pending" && string(m.Params) == `{"id":`+jsonOf(id)+`}`
		})
		return found
	})
}

func (b *sandbox) replyTo(id any) (rpcMessage, bool) {
	return b.find(func(m rpcMessage) bool { return string(m.ID) == jsonOf(id) })
}

func (b *sandbox) awaitReply(id any) (reply rpcMessage) {
	b.t.Helper()
	await.Until(b.t, "the answer to "+jsonOf(id), func() (found bool) {
		reply, found = b.replyTo(id)
		return found
	})
	return reply
}

func (b *sandbox) hears(id any, result string) {
	b.t.Helper()
	equal(b.t, "answer to "+jsonOf(id), string(b.awaitReply(id).Result), result)
}

// hearsRefusal expects a refusal that names a cause, and no person.
func (b *sandbox) hearsRefusal(id any, cause string) {
	b.t.Helper()
	result := string(b.awaitReply(id).Result)
	contains(b.t, result, `{"approved":false,"reason":`, cause)
	lacks(b.t, result, `"by"`)
}

func (b *sandbox) stillWaits(id any) {
	b.t.Helper()
	if reply, found := b.replyTo(id); found {
		b.t.Errorf("%s was answered: %s", jsonOf(id), reply.Result)
	}
}
