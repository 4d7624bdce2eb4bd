package slack_test

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay/gateguard"
	"gaterelay/slack"
)

var reminder = approval.Message{Kind: approval.Reminder, Requests: []approval.Request{{Question: approval.Question{Guard: gateguard.Presenter{}}}}}

func start(opts chatfake.Options, fault chatfake.Fault) (*slack.Client, *chatfake.Server) {
	opts.Token, opts.NoRateLimits = "token", true
	fake := chatfake.NewSlack(opts)
	fake.SetFault(func(chatfake.Call) chatfake.Fault { return fault })
	return slack.New(slack.Config{Token: "token\n", APIURL: "http://127.0.0.1/api", HTTP: chatfake.Client(fake)}), fake
}

func failureOf(t *testing.T, err error) *approval.ChatError {
	t.Helper()
	failure, ok := errors.AsType[*approval.ChatError](err)
	if !ok {
		t.Fatalf("got %v, want a *relay.ChatError", err)
	}
	return failure
}

func TestTheFormCarriesEveryByteOfTheBlocks(t *testing.T) {
	client, fake := start(chatfake.Options{}, chatfake.Fault{})
	const preview = `a+b c&channel=C0OTHER%20=;#?"\<é😀>`
	request := approval.Request{
		Question: approval.Question{Guard: gateguard.Presenter{}, Tool: "run", Preview: preview},
		Route:    &approval.Route{}, Status: approval.Status{State: approval.Open}, Secrets: approval.Secrets{Link: "https://gate.example.com/a/1?t=x%2By&u=1"},
	}
	if _, _, err := client.Post(t.Context(), "C0OPS", approval.Message{Kind: approval.Ask, Requests: []approval.Request{request}}); err != nil {
		t.Fatal(err)
	}
	got := fake.Messages()[0]
	if got.Channel != "C0OPS" || !strings.Contains(got.Text, preview) || !slices.Equal(got.Links, []string{request.Secrets.Link}) {
		t.Errorf("Slack got %+v", got)
	}
}

func TestAPostIsConfirmedWhereverItsEchoStands(t *testing.T) {
	const echo = `"message":{"ts":"9.9","channel":"C0ECHO","ok":true}`
	for body, confirmed := range map[string]bool{
		`{"ok":true,"channel":"C0OPS","ts":"1.2",` + echo + `}`:               true,
		`{"ok":true,"channel":"C0OPS",` + echo + `,"ts":"1.2"}`:               true,
		`{"ts":"1.2","x":{"y":1,` + echo + `},"channel":"C0OPS","ok":true}`:   true,
		`{"ok":true,"channel":"C0OPS",` + echo + `}`:                          false,
		`{"channel":"C0OPS","ts":"1.2",` + echo + `,"ok":false,"error":"no"}`: false,
	} {
		client, _ := start(chatfake.Options{}, chatfake.Fault{Body: body})
		ref, _, err := client.Post(t.Context(), "C0OPS", reminder)
		if (err == nil) != confirmed || confirmed && ref != (approval.Ref{Channel: "C0OPS", ID: "1.2"}) {
			t.Errorf("%s: got %+v, %v", body, ref, err)
		}
	}
}

func TestErrorClasses(t *testing.T) {
	manual, err := os.ReadFile("../docs/slack.md")
	if err != nil {
		t.Fatal(err)
	}
	// These are classed by a word in them, or not at all.
	undocumented := strings.Fields("restricted_action_read_only_channel ekm_access_denied")
	for want, codes := range map[approval.Class]string{
		approval.ClassWait:        "ratelimited rate_limited",
		approval.ClassRetry:       "internal_error fatal_error service_unavailable request_timeout update_failed external_channel_migrating something_new",
		approval.ClassCredentials: "invalid_auth not_authed token_revoked token_expired account_inactive missing_scope not_allowed_token_type",
		approval.ClassChannel: "channel_not_found not_in_channel is_archived restricted_action restricted_action_read_only_channel ekm_access_denied " +
			"team_not_found messages_tab_disabled message_limit_exceeded accesslimited",
		approval.ClassBody:    "invalid_blocks msg_blocks_too_long msg_too_long block_mismatch invalid_arguments",
		approval.ClassDeleted: "message_not_found",
		approval.ClassFrozen:  "cant_update_message edit_window_closed is_inactive",
	} {
		for code := range strings.FieldsSeq(codes) {
			client, _ := start(chatfake.Options{}, chatfake.Fault{Code: code})
			needsFix := want == approval.ClassCredentials || want == approval.ClassChannel
			if needsFix && !strings.Contains(string(manual), "`"+code+"`") && !slices.Contains(undocumented, code) {
				t.Errorf("docs/slack.md lacks %s", code)
			}
			_, err := client.Edit(t.Context(), approval.Ref{Channel: "C0OPS", ID: "1.2"}, reminder)
			got := failureOf(t, err)
			if got.Class != want || !strings.Contains(got.Cause, code) || needsFix && got.Fix == "" || got.MaybeBody != (code == "something_new") {
				t.Errorf("%s: got %#v, want class %s", code, got, want)
			}
		}
	}
}

func TestAPostToAnInactiveChannelBlamesTheChannel(t *testing.T) {
	client, _ := start(chatfake.Options{}, chatfake.Fault{Code: "is_inactive"})
	if _, _, err := client.Post(t.Context(), "C0OPS", reminder); failureOf(t, err).Class != approval.ClassChannel || failureOf(t, err).Fix == "" {
		t.Errorf("got %#v", err)
	}
}

func TestRateLimitHoldsTheMethod(t *testing.T) {
	client, _ := start(chatfake.Options{}, chatfake.Fault{RetryAfter: 30 * time.Second})
	_, hold, _ := client.Post(t.Context(), "C0OPS", reminder)
	if want := (approval.Hold{For: 30 * time.Second, Scope: approval.HoldMethod}); hold != want {
		t.Errorf("hold = %+v, want %+v", hold, want)
	}
}

func TestRateSetsTheGapBetweenPosts(t *testing.T) {
	for rate, want := range map[float64]time.Duration{0: time.Second, 0.5: 2 * time.Second, 100: 10 * time.Millisecond} {
		if got := slack.New(slack.Config{Rate: rate}).Limits().PostsPerChannel; got != (approval.Rate{N: 1, Per: want}) {
			t.Errorf("rate %v: got %+v, want one in %v", rate, got, want)
		}
	}
}

func TestCardInANamedChannelCanBeEdited(t *testing.T) {
	client, _ := start(chatfake.Options{Channels: []string{"#ops"}}, chatfake.Fault{})
	ref, _, err := client.Post(t.Context(), "#ops", reminder)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Edit(t.Context(), ref, reminder); err != nil {
		t.Error(err)
	}
}

func TestRefusedReplyIsPostedPlainly(t *testing.T) {
	client, fake := start(chatfake.Options{}, chatfake.Fault{})
	fake.SetFault(func(c chatfake.Call) chatfake.Fault {
		if strings.Contains(c.Body, "thread_ts") {
			return chatfake.Fault{Code: "restricted_action_thread_locked"}
		}
		return chatfake.Fault{}
	})
	m := reminder
	m.ReplyTo, m.Mentions = approval.Ref{Channel: "C0OPS", ID: "1.2"}, []string{"S0DBA", "W0ANA"}
	if _, _, err := client.Post(t.Context(), "C0OPS", m); err != nil {
		t.Fatal(err)
	}
	if got := fake.Messages(); len(got) != 1 || !cmp.Equal(got[0].Pings, m.Mentions) {
		t.Errorf("messages = %+v, want one that pings %v", got, m.Mentions)
	}
}

func TestIdentify(t *testing.T) {
	client, _ := start(chatfake.Options{SlackScopes: []string{"channels:read", "chat:write"}}, chatfake.Fault{})
	if who, err := client.Identify(t.Context()); who != "gate-relay in Example" || err != nil {
		t.Errorf("got %q, %v", who, err)
	}
	client, _ = start(chatfake.Options{SlackScopes: []string{"chat:write.public"}}, chatfake.Fault{})
	if _, err := client.Identify(t.Context()); failureOf(t, err).Class != approval.ClassCredentials {
		t.Errorf("without chat:write: %v", err)
	}
}

func TestCheckChannel(t *testing.T) {
	canRead := chatfake.Options{Channels: []string{"C0OPS"}, SlackScopes: []string{"chat:write", "channels:read"}}
	for name, c := range map[string]struct {
		opts    chatfake.Options
		fault   chatfake.Fault
		channel string
		checked bool
		fix     string
	}{
		"least scopes": {channel: "C0OPS"},
		"a name":       {opts: canRead, channel: "#ops"},
		"a member":     {opts: canRead, channel: "C0OPS", checked: true},
		"unknown":      {opts: canRead, channel: "C0OTHER", fix: "invite the bot"},
		"archived":     {channel: "C0OPS", fault: chatfake.Fault{Body: `{"ok":true,"channel":{"is_archived":true}}`}, fix: "unarchive"},
	} {
		client, fake := start(c.opts, c.fault)
		checked, err := client.CheckChannel(t.Context(), c.channel)
		if checked != c.checked || (err != nil) != (c.fix != "") || err != nil && !strings.Contains(err.Error(), c.fix) || len(fake.Messages()) > 0 {
			t.Errorf("%s: got %t, %v", name, checked, err)
		}
	}
}

func TestManifestIsTheSameEverywhere(t *testing.T) {
	file, err := os.ReadFile("../deploy/slack-manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(slack.Manifest()), string(file)); diff != "" {
		t.Errorf("deploy/slack-manifest.json (-want +got):\n%s", diff)
	}
	link, err := url.Parse(slack.InstallURL())
	if err != nil {
		t.Fatal(err)
	}
	var inFile, inLink map[string]any
	if err := errors.Join(json.Unmarshal(file, &inFile), json.Unmarshal([]byte(link.Query().Get("manifest_json")), &inLink)); err != nil {
		t.Fatal(err)
	}
	if !cmp.Equal(inFile, inLink) || strings.Contains(link.RawQuery, "+") {
		t.Errorf("the link %s does not carry the manifest with spaces as %%20", link)
	}
}

func TestParse(t *testing.T) {
	check := func(parse func(string) (string, error), want string, inputs ...string) {
		t.Helper()
		for _, input := range inputs {
			if got, err := parse(input); got != want || (err != nil) != (want == "") {
				t.Errorf("%q: got %q, %v; want %q", input, got, err, want)
			}
		}
	}
	check(slack.ParseChannel, "C0DBA", "C0DBA", " C0DBA\r\n", "<#C0DBA|dba>", "https://acme.slack.com/archives/C0DBA",
		"https://acme.enterprise.slack.com/archives/C0DBA/p17000?thread_ts=1", "https://app.slack.com/client/T0ACME/C0DBA")
	check(slack.ParseChannel, "#agent-approvals", "#agent-approvals", "Agent-Approvals")
	check(slack.ParseChannel, "", "", "#", "two words", "C0A,C0B", "https://example.com/archives/C0DBA", "xoxb"+"-1-abc")
	check(slack.ParseMention, "U0ANA", "U0ANA", "@U0ANA", "<@U0ANA>", "<@U0ANA|ana>")
	check(slack.ParseMention, "S0DBA", "S0DBA", "<!subteam^S0DBA|@dba>")
	check(slack.ParseMention, "here", "here", "@Here", "<!here>")
	check(slack.ParseMention, "channel", "@channel")
	check(slack.ParseMention, "", "", "@sam", "everyone", "C0DBA", "U0ANA> <!channel")
}

func TestHandleInCapitalsIsNotAnID(t *testing.T) {
	if id, err := slack.ParseMention("@SRE"); err == nil {
		t.Errorf("@SRE is read as the id %q", id)
	}
	if id, err := slack.ParseMention("@S0123ABCD"); id != "S0123ABCD" {
		t.Errorf("got %q, %v", id, err)
	}
}
