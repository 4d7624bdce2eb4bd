//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"

	"gaterelay/internal/gate/gatesim"
	"gaterelay/internal/testing/rig"
)

const (
	peerProgram  = "prometheus-alertmanager"
	slackChannel = "C0BENCH000"
	// These open nothing but the fakes.
	slackToken = "xoxb-" + "bench"
	gateSecret = "bench-" + "gate-shared-secret"
)

// stage is what surrounds one contender: a chat, a Gate and a source of webhooks.
type stage struct {
	*payloads
	chatURL          string
	unlimited        bool // the chat sets no limits
	posts, decisions *tally
	env              rig.Env // what any contender needs to reach the chat
}

// lightStage has a chat without limits.
func (l *lab) lightStage() *stage {
	chat := &lightChat{posts: newTally()}
	s := l.stageWith(chat, chat.posts)
	s.unlimited = true
	return s
}

func (l *lab) stageWith(chat http.Handler, posts *tally) *stage {
	decisions := newTally()
	return &stage{payloads: newPayloads(l.serve(lightGate(decisions))), chatURL: l.serve(chat), posts: posts, decisions: decisions}
}

// contender is a running server that turns webhooks into messages.
type contender struct {
	*stage
	*rig.Process
	address, route string
	encode         func(gatesim.Payload) []byte
}

// relayEnv leaves every default alone, but for the rate on a chat without limits.
func (l *lab) relayEnv(s *stage) rig.Env {
	env := rig.Env{
		"RELAY_LISTEN": must(rig.FreeAddress()), "RELAY_DATABASE": filepath.Join(l.folder(), "relay.db"),
		"RELAY_GATE_SECRET": gateSecret, "RELAY_GATE_URL": s.gateURL,
		"RELAY_SLACK_TOKEN": slackToken, "RELAY_SLACK_CHANNEL": slackChannel, "RELAY_SLACK_API_URL": s.chatURL,
	}.With(s.env)
	if s.unlimited {
		return env.With(rig.Env{"RELAY_SLACK_RATE": "1000000"})
	}
	return env
}

func (l *lab) startRelay(s *stage) *contender { return l.startRelayWith(s, l.relayEnv(s)) }

func (l *lab) startRelayWith(s *stage, env rig.Env) *contender {
	address := env["RELAY_LISTEN"]
	return &contender{s, l.start("http://"+address+"/readyz", l.binaries.Relay, env, "serve"), address, "/gate", gatesim.Payload.JSON}
}

// peerConfig is Alertmanager at its best. It parses each template anew for every
// message, so all are emptied but the one that carries the facts of the relay's card.
const peerConfig = `
route: {receiver: slack, group_by: [id], group_wait: 0s, group_interval: %s}
receivers:
  - name: slack
    slack_configs:
      - api_url: %s/chat.postMessage
        http_config: {authorization: {credentials: %s}}
        channel: %s
        text: |-
          Approval needed
          Agent {{ .CommonLabels.agent }} wants to call {{ .CommonLabels.tool }}
          {{ .CommonAnnotations.preview }}
          {{ .CommonAnnotations.findings }}Run {{ .CommonAnnotations.run }}
          Link expires: {{ .CommonAnnotations.expires }}
          <{{ .CommonAnnotations.link }}|Review>
        color: ""
        username: ""
        title: ""
        title_link: ""
        pretext: ""
        fallback: ""
        callback_id: ""
        footer: ""
        icon_emoji: ""
        icon_url: ""
`

func (l *lab) startPeer(s *stage) *contender {
	// After a 429 it tries again at the next interval. Without limits, a short one only costs it time.
	interval := "1s"
	if s.unlimited {
		interval = "1h"
	}
	address := must(rig.FreeAddress())
	process := l.start("http://"+address+"/-/ready", must(exec.LookPath(peerProgram)), s.env,
		"--config.file="+l.file("alertmanager.yml", fmt.Sprintf(peerConfig, interval, s.chatURL, slackToken, slackChannel)),
		"--storage.path="+l.folder(), "--web.listen-address="+address, "--web.external-url=http://"+address, "--cluster.listen-address=")
	return &contender{s, process, address, "/api/v2/alerts", asAlert}
}

func asAlert(p gatesim.Payload) []byte {
	findings := ""
	for _, f := range p.Findings {
		findings += "Finding " + f.RuleID + ": " + f.Detail + "\n"
	}
	type alert struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		EndsAt      string            `json:"endsAt"`
	}
	return must(json.Marshal([]alert{{
		Labels:      map[string]string{"id": p.ApprovalID, "agent": p.AgentID, "tool": p.ToolName},
		Annotations: map[string]string{"preview": p.Preview, "findings": findings, "run": p.RunID, "expires": p.ExpiresAt, "link": p.ReviewURL},
		EndsAt:      p.ExpiresAt,
	}}))
}
