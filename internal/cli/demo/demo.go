// Package demo shows the whole flow on one machine: the real relay on loopback, asked by
// a stand-in for the guard, with cards printed in the terminal unless chat is set up.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/demo/console"
	"gaterelay/internal/config"
	"gaterelay/internal/httpx"
	"gaterelay/internal/policy"
	"gaterelay/internal/server"
	"gaterelay/internal/wording"
)

const demoPolicy = `
rules:
  - name: read-docs
    match: {tool: fetch_url, findings: [unknown-host], when: "args.url.startsWith('https://docs.example.com/')"}
    fields: [url]
    decide: approve
`

// silent is the log of every part of the demo, which speaks through its narration alone.
var silent = slog.New(slog.DiscardHandler)

// patience bounds each wait for the relay. It covers the time that a watched link takes to be seen closed.
const patience = 10 * time.Second

// Options say which story the demo plays.
type Options struct {
	Guard approval.Source // Gate, unless this is wardcell
	// Inbox plays both guards, many requests and two approvers, until ctx ends.
	Inbox bool
	// Agent serves the reader's own coding agent, until ctx ends.
	Agent bool
	// Call, if set, is raised in place of the story's own calls, by the guard that it is from.
	Call *approval.Question
	// Policy is the path of the operator's policy file, for Call. With none there are no rules.
	Policy string
}

// Run plays a demo, narrating it on out, and returns once the reader has decided.
func Run(ctx context.Context, out io.Writer, options Options) error {
	d, err := newDemo(out, options)
	if err != nil {
		return err
	}
	defer d.close()
	play := d.playGate
	switch {
	case options.Inbox:
		return d.playInbox(ctx)
	case options.Agent:
		return d.playAgent(ctx)
	case options.Call != nil:
		play = d.playCall
	case options.Guard == approval.SourceWardcell:
		play = d.playWardcell
	}
	err = play(ctx)
	if ctx.Err() == nil {
		return err
	}
	return errors.New("the demo was interrupted before a decision")
}

// demo is a real relay on loopback, with a database that is thrown away.
type demo struct {
	out     io.Writer
	options Options
	policy  string // the story's own
	rules   *policy.Live
	cfg     *config.Config // the defaults, whatever the environment says
	http    *http.Client
	chats   map[string]approval.Chat // the platforms that the environment has a token for
	targets []approval.Target        // the environment's channels, or else this terminal
	folder  string                   // holds the database and the story's policy
	ports   []net.Listener           // the relay's and the stand-ins'

	// The relay.
	listener net.Listener
	url      string
	server   *server.Server
	stop     func()

	// What the narrator knows.
	cardIsUp    atomic.Bool
	undecidable atomic.Bool // nobody here could use the card's link
	troubles    sync.Map    // the chat failures that were already told
}

func newDemo(out io.Writer, options Options) (*demo, error) {
	env := config.Read()
	client, err := httpx.NewClient()
	err = errors.Join(env.ChatErr(), err)
	if err != nil {
		return nil, wording.Listed("the configuration has problems", err)
	}
	d := &demo{out: out, options: options, policy: demoPolicy, cfg: config.Defaults(), http: client, chats: server.NewClients(env, client).Chats, targets: env.DefaultTargets(), stop: func() {}}
	d.listener, d.url, err = d.listen()
	if err != nil {
		return nil, err
	}
	d.folder, err = os.MkdirTemp("", "relay-demo")
	if err != nil {
		return nil, err
	}
	d.cfg.Database = filepath.Join(d.folder, "relay.db")
	if len(d.targets) == 0 {
		d.targets = []approval.Target{{Destination: approval.Destination{Platform: console.Platform, Channel: "approvals"}}}
	}
	return d, nil
}

// listen opens a port on loopback until the demo closes, and returns its URL.
func (d *demo) listen() (net.Listener, string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	d.ports = append(d.ports, listener)
	return listener, "http://" + listener.Addr().String(), nil
}

func wantsColor() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// loadPolicy loads the story's policy or, for a call of their own, the operator's.
func (d *demo) loadPolicy() (err error) {
	path := d.options.Policy
	if d.options.Call == nil {
		path = filepath.Join(d.folder, "policy.yaml")
		if err := os.WriteFile(path, []byte(d.policy), 0o600); err != nil {
			return err
		}
	}
	env := d.cfg.PolicyEnvironment()
	env.Default, env.Offline = d.targets, true // the demo's settings are not those that the file is for
	d.rules, err = policy.NewLive(path, env)
	if err != nil {
		return wording.Listed("the policy has problems", err)
	}
	return nil
}

// narratedChats returns a client for each platform that the policy posts on. The
// terminal stands in for any that has no token.
func (d *demo) narratedChats() map[string]approval.Chat {
	terminal := console.New(d.out, wantsColor())
	if d.options.Inbox { // so many cards would bury the one link that matters
		terminal = console.New(io.Discard, false)
	}
	chats := map[string]approval.Chat{}
	for _, to := range d.rules.Current().Targets() {
		chat, hasToken := d.chats[to.Platform]
		if !hasToken {
			chat = terminal
		}
		chats[to.Platform] = narrator{chat, d, to.Platform, hasToken}
	}
	return chats
}

func (d *demo) startRelay(ctx context.Context) (err error) {
	if err := d.loadPolicy(); err != nil {
		return err
	}
	clients := server.NewClients(d.cfg, d.http)
	clients.Chats = d.narratedChats()
	d.server, err = server.Open(ctx, d.cfg, clients, d.rules, silent)
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := d.server.Run(running, d.listener); err != nil {
			d.say("The relay stopped: %v", err)
		}
	}()
	d.stop = func() {
		cancel()
		<-stopped
		d.server.Close()
	}
	return nil
}

func (d *demo) close() {
	d.stop()
	for _, port := range d.ports {
		_ = port.Close()
	}
	_ = os.RemoveAll(d.folder)
}

// say prints a paragraph. Like a card, it brings the blank line above it.
func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, "\n"+format+"\n", args...) }

// settle waits until nothing is open and every card is true.
func (d *demo) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	engine := d.server.Engine()
	if engine == nil {
		return
	}
	for ctx.Err() == nil && engine.Load().Open[approval.SourceGate] > 0 {
		time.Sleep(50 * time.Millisecond)
	}
	engine.Drain(ctx)
}
