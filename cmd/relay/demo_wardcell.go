package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"gaterelay/internal/config"
	"gaterelay/internal/plugin"
)

const demoQuestions = `{"jsonrpc":"2.0","id":"init","method":"wardcell.init"}
{"jsonrpc":"2.0","id":"q1","method":"approvals.network","params":{"host":"raw.githubusercontent.com","port":443,"protocol":"http","method":"GET","path":"/org/repo/main/README.md","zone":"work"}}
`

// playWardcell speaks wardcell's side of the protocol to the real plugin.
func (d *demo) playWardcell(ctx context.Context) error {
	secret := newSecret()
	d.cfg.Wardcell = config.Wardcell{Secret: secret, Timeout: config.DefaultWardcellTimeout, MaxPending: config.DefaultMaxPending}
	d.cfg.Page.PublicURL = d.url
	if err := d.startRelay(ctx); err != nil {
		return err
	}
	d.say("This is the real relay and plugin, with a stand-in for wardcell.\n")
	d.say("A sandboxed agent reaches a host that nothing grants. Chat sees only its domain.")
	d.invite()

	runLasts, endRun := io.Pipe()
	defer endRun.Close()
	answers, stdout := io.Pipe()
	defer answers.Close()
	go func() {
		cfg := plugin.Config{RelayURL: d.url, Secret: secret, Sandbox: "demo-sandbox", HTTP: d.cfg.HTTP}
		stdout.CloseWithError(plugin.Run(ctx, cfg, io.MultiReader(strings.NewReader(demoQuestions), runLasts), stdout, d.service.log))
	}()

	lines := bufio.NewScanner(answers)
	for lines.Scan() {
		var reply struct {
			ID     string
			Result json.RawMessage
		}
		if json.Unmarshal(lines.Bytes(), &reply) == nil && reply.ID == "q1" {
			d.settle(ctx)
			d.say("wardcell heard: %s", reply.Result)
			return nil
		}
	}
	return errors.Join(errors.New("the plugin ended without an answer"), lines.Err())
}
