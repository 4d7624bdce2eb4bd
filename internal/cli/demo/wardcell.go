package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"gaterelay/internal/wardcell"
	"gaterelay/internal/wardcell/plugin"
)

var demoDestination = wardcell.Destination{
	Host: "raw.githubusercontent.com", Port: 443, Protocol: wardcell.ProtocolHTTP, Method: "GET", Path: "/org/repo/main/README.md", Zone: "work",
}

// wardcellsLines are what wardcell writes to its plugin, around one destination.
const wardcellsLines = `{"jsonrpc":"2.0","id":"init","method":"wardcell.init"}
{"jsonrpc":"2.0","id":"q1","method":"approvals.network","params":%s}
`

// enableWardcell has the relay, once it starts, serve the plugin whose settings it returns.
func (d *demo) enableWardcell(sandbox string) plugin.Config {
	secret := rand.Text()
	d.cfg.WardcellSecret = secret
	d.cfg.PublicURL = d.url
	return plugin.Config{RelayURL: d.url, Secret: secret, Sandbox: sandbox, HTTP: d.http}
}

// playWardcell speaks wardcell's side of the protocol to the real plugin.
func (d *demo) playWardcell(ctx context.Context) error {
	cfg := d.enableWardcell("demo-sandbox")
	if err := d.startRelay(ctx); err != nil {
		return err
	}
	d.say("This is the real relay and plugin, with a stand-in for wardcell.")
	d.say("A sandboxed agent reaches a host that nothing grants. Chat sees only its domain.")

	answer, err := d.askPlugin(ctx, cfg, demoDestination)
	switch {
	case err != nil:
		return err
	case !d.cardIsUp.Load():
		return errNoCard
	}
	d.settle(ctx)
	d.say("wardcell heard: %s", answer)
	return nil
}

// askPlugin returns once the plugin has stopped, which it does by calling the relay.
func (d *demo) askPlugin(ctx context.Context, cfg plugin.Config, to wardcell.Destination) (answer json.RawMessage, err error) {
	params, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	stillOpen, endRun := io.Pipe() // keeps the plugin's stdin open, and so the run going
	defer endRun.Close()
	replies, stdout := io.Pipe()
	defer replies.Close()
	go func() {
		stdout.CloseWithError(plugin.Run(ctx, cfg, io.MultiReader(strings.NewReader(fmt.Sprintf(wardcellsLines, params)), stillOpen), stdout, silent))
	}()

	lines := bufio.NewScanner(replies)
	for lines.Scan() {
		var reply struct {
			ID     string
			Result json.RawMessage
		}
		if json.Unmarshal(lines.Bytes(), &reply) == nil && reply.ID == "q1" {
			answer = reply.Result
			_ = endRun.Close()
		}
	}
	return answer, errors.Join(ctx.Err(), lines.Err())
}
