//go:build interop

package interop_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/rig"
)

// typesPreamble starts the TypeScript file in which each payload is checked as a literal,
// so that an unknown key is an error too. Its two wrong payloads show that the types bite.
const typesPreamble = `
import type { KnownBlock } from "@slack/types";
import type { RESTPatchAPIChannelMessageJSONBody, RESTPostAPIChannelMessageJSONBody } from "discord-api-types/v10";

// OnTheWire turns each string enum into the strings that JSON has for it.
type OnTheWire<T> = T extends string ? ` + "`${T}`" + ` : T extends object ? { [K in keyof T]: OnTheWire<T[K]> } : T;
declare function slack(blocks: KnownBlock[]): void;
declare function discord_post(body: OnTheWire<RESTPostAPIChannelMessageJSONBody>): void;
declare function discord_edit(body: OnTheWire<RESTPatchAPIChannelMessageJSONBody>): void;

// @ts-expect-error
slack([{ type: "rich_text", elements: [{ type: "rich_text_section", elements: [{ type: "text", text: "a", style: { bolt: true } }] }] }]);
// @ts-expect-error
discord_post({ content: "a", allowed_mentions: { parse: ["nobody"] } });
`

// capture keeps the body of every post and edit that a fake platform gets.
type capture struct {
	*chatfake.Server
	mu    sync.Mutex
	calls []chatfake.Call
}

func newCapture(fake *chatfake.Server) *capture {
	c := &capture{Server: fake}
	fake.SetFault(func(call chatfake.Call) chatfake.Fault {
		c.mu.Lock()
		defer c.mu.Unlock()
		if call.Op == chatfake.Post || call.Op == chatfake.Edit {
			c.calls = append(c.calls, call)
		}
		return chatfake.Fault{}
	})
	return c
}

// hasEveryKind reports whether there has been an edit, a reminder, a digest and a rule's notice.
func (c *capture) hasEveryKind() bool {
	has := func(is func(chatfake.Message) bool) bool { return slices.ContainsFunc(c.Messages(), is) }
	return has(func(m chatfake.Message) bool { return m.Edits > 0 }) &&
		has(func(m chatfake.Message) bool { return m.ReplyTo != "" }) &&
		has(func(m chatfake.Message) bool { return len(m.Links) > 1 }) &&
		has(func(m chatfake.Message) bool { return strings.Contains(m.Text, "read_docs") })
}

func TestPayloadsFitThePlatformsPublishedTypes(t *testing.T) {
	t.Parallel()
	project, s := nodeProject(t), newSite(t)
	slack, discord := newCapture(s.slack), newCapture(chatfake.NewDiscord(chatfake.Options{}))
	escalate := s.addStandInGate()
	s.env = s.env.With(rig.Env{
		"RELAY_SLACK_MENTION": "U0ANA0123456789,S0DBATEAM", "RELAY_DISCORD_API_URL": s.listen(discord) + "/api/",
		"RELAY_DISCORD_TOKEN": "MTE3MDAwMDAwMDAwMDAwMDAwMA" + ".test" + ".discord-bot", "RELAY_DISCORD_CHANNEL": "1180000000000000000",
		"RELAY_DISCORD_MENTION": "user:1170000000000000001,role:1190000000000000000",
	})
	s.setPolicy(approveDocs + "\nroutes: [{name: hurried, remind_after: 2s}]")
	relay := s.serve()

	escalate("run_sql", "DELETE FROM invoices\nWHERE note = '<!here> @everyone \u202e'")
	decide(t, s.awaitCard("run_sql", 1).Links[0], "deny", nil)
	escalate("read_docs", "faq")
	var burst sync.WaitGroup
	for i := range 20 {
		burst.Go(func() { escalate(fmt.Sprint("tool_", i), fmt.Sprint("call ", i)) })
	}
	burst.Wait()
	await.Until(t, "every kind of message", func() bool { return slack.hasEveryKind() && discord.hasEveryKind() })
	relay.Kill()

	source := typesPreamble
	for _, call := range slack.captured() {
		form, err := url.ParseQuery(call.Body)
		check(t, err)
		source += "slack(" + form.Get("blocks") + ");\n"
	}
	for _, call := range discord.captured() {
		source += "discord_" + string(call.Op) + "(" + call.Body + ");\n"
	}
	writeFile(t, project, "payloads.ts", source)
	tsc := node(t, project, "node_modules/typescript/bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "payloads.ts")
	if output, err := tsc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s\n%s", err, output, source)
	}
}

func (c *capture) captured() []chatfake.Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}
