package discord_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bwmarrin/discordgo"

	"gaterelay/discord"
	"gaterelay/internal/approval"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/relay/gateguard"
)

const channel = "1180000000000000000"

var reminder = approval.Message{Kind: approval.Reminder, Key: "key", Requests: []approval.Request{{Question: approval.Question{Guard: gateguard.Presenter{}}}}}

func start(fault chatfake.Fault) (*discord.Client, *chatfake.Server) {
	fake := chatfake.NewDiscord(chatfake.Options{Token: "token", Channels: []string{channel}})
	fake.SetFault(func(chatfake.Call) chatfake.Fault { return fault })
	return discord.New(discord.Config{Token: "Bot token\n", APIURL: "http://127.0.0.1/api", HTTP: chatfake.Client(fake)}), fake
}

func failureOf(t *testing.T, err error) *approval.ChatError {
	t.Helper()
	failure, ok := errors.AsType[*approval.ChatError](err)
	if !ok {
		t.Fatalf("got %v, want a *relay.ChatError", err)
	}
	return failure
}

func TestErrorClasses(t *testing.T) {
	manual, err := os.ReadFile("../docs/discord.md")
	if err != nil {
		t.Fatal(err)
	}
	for want, codes := range map[approval.Class]string{
		approval.ClassWait:        "20016 20022 20028 20029 30046 40062",
		approval.ClassRetry:       "130000 40333",
		approval.ClassCredentials: "40001 50014",
		approval.ClassChannel:     "10003 50001 50013 50008 50024 160002 99999",
		approval.ClassBody:        "50035 200000 200001 240000",
		approval.ClassDeleted:     "10008",
		approval.ClassFrozen:      "50005 50083",
	} {
		for code := range strings.FieldsSeq(codes) {
			needsFix := want == approval.ClassCredentials || want == approval.ClassChannel
			if needsFix && !strings.Contains(string(manual), "`"+code+"`") && code != "99999" {
				t.Errorf("docs/discord.md lacks %s", code)
			}
			client, _ := start(chatfake.Fault{Status: 403, Code: code})
			hold, err := client.Edit(t.Context(), approval.Ref{Channel: channel, ID: "1"}, reminder)
			got := failureOf(t, err)
			if got.Class != want || !strings.Contains(got.Cause, code) || needsFix && got.Fix == "" || (hold.For > 0) != (want == approval.ClassWait) {
				t.Errorf("%s: got %#v with %+v, want class %s", code, got, hold, want)
			}
		}
	}
}

func TestPostFailures(t *testing.T) {
	for name, c := range map[string]struct {
		fault     chatfake.Fault
		class     approval.Class
		hold      approval.Hold
		maybeBody bool
	}{
		"500":             {fault: chatfake.Fault{Status: 500}, class: approval.ClassRetry, maybeBody: true},
		"503":             {fault: chatfake.Fault{Status: 503}, class: approval.ClassRetry},
		"null":            {fault: chatfake.Fault{Status: 200, Body: "null"}, class: approval.ClassRetry},
		"archived thread": {fault: chatfake.Fault{Code: "50083"}, class: approval.ClassChannel},
		"bucket": {
			fault: chatfake.Fault{RetryAfter: 1500 * time.Millisecond},
			class: approval.ClassWait, hold: approval.Hold{For: 1500 * time.Millisecond},
		},
		"global": {
			fault: chatfake.Fault{RetryAfter: time.Second, Global: true},
			class: approval.ClassWait, hold: approval.Hold{For: time.Second, Scope: approval.HoldPlatform},
		},
		"ban": {
			fault: chatfake.Fault{Status: 429, Body: `{"code":0}`},
			class: approval.ClassWait, hold: approval.Hold{For: time.Minute, Scope: approval.HoldPlatform},
		},
		"ban with Retry-After": {
			fault: chatfake.Fault{RetryAfter: 10 * time.Minute, Body: "<html>"},
			class: approval.ClassWait, hold: approval.Hold{For: 10 * time.Minute, Scope: approval.HoldPlatform},
		},
	} {
		client, _ := start(c.fault)
		_, hold, err := client.Post(t.Context(), channel, reminder)
		if got := failureOf(t, err); got.Class != c.class || hold != c.hold || got.MaybeBody != c.maybeBody {
			t.Errorf("%s: got %#v with %+v", name, got, hold)
		}
	}
}

func TestLastCallOfABucketHoldsTheChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := start(chatfake.Fault{})
		for i, want := range []time.Duration{0, 0, 0, 0, 5 * time.Second} {
			if _, hold, err := client.Post(t.Context(), channel, reminder); err != nil || hold.For != want || (hold.Limit == approval.Rate{N: 5, Per: 5 * time.Second}) != (i == 0) {
				t.Errorf("post %d: got %+v, %v; want a hold of %v", i, hold, err, want)
			}
		}
	})
}

func TestRetryAfterALostResponsePostsNothingNew(t *testing.T) {
	client, fake := start(chatfake.Fault{LoseResponse: true})
	if _, _, err := client.Post(t.Context(), channel, reminder); err == nil {
		t.Fatal("the response was not lost")
	}
	fake.SetFault(nil)
	ref, _, err := client.Post(t.Context(), channel, reminder)
	if got := fake.Messages(); err != nil || len(got) != 1 || got[0].ID != ref.ID {
		t.Errorf("got %+v, %v, with messages %+v", ref, err, got)
	}
}

func TestRefusedReplyIsPostedPlainly(t *testing.T) {
	client, fake := start(chatfake.Fault{})
	fake.SetFault(func(c chatfake.Call) chatfake.Fault {
		if strings.Contains(c.Body, "message_reference") {
			return chatfake.Fault{Code: "160002"}
		}
		return chatfake.Fault{}
	})
	m := reminder
	m.ReplyTo = approval.Ref{Channel: channel, ID: "1"}
	if _, _, err := client.Post(t.Context(), channel, m); err != nil || len(fake.Messages()) != 1 {
		t.Errorf("got %v and %d messages", err, len(fake.Messages()))
	}
}

func TestIdentifyAndCheckChannel(t *testing.T) {
	client, _ := start(chatfake.Fault{})
	if who, err := client.Identify(t.Context()); err != nil || who != "gate-relay (1100000000000000001)" {
		t.Errorf("Identify: %q, %v", who, err)
	}
	if checked, err := client.CheckChannel(t.Context(), channel); !checked || err != nil {
		t.Errorf("a text channel: %t, %v", checked, err)
	}
	if _, err := client.CheckChannel(t.Context(), "1"); failureOf(t, err).Class != approval.ClassChannel {
		t.Errorf("an unknown channel: %v", err)
	}
	client, _ = start(chatfake.Fault{Status: 200, Body: `{"id":"1","type":15}`})
	if _, err := client.CheckChannel(t.Context(), "1"); !strings.Contains(failureOf(t, err).Fix, "forum") {
		t.Errorf("a forum: %v", err)
	}
}

func TestAnEchoWithAnUnknownComponentIsASuccess(t *testing.T) {
	client, _ := start(chatfake.Fault{Status: 200, Body: `{"id":"7","components":[{"type":99}]}`})
	if ref, _, err := client.Post(t.Context(), channel, reminder); ref.ID != "7" || err != nil {
		t.Errorf("got %+v, %v", ref, err)
	}
}

func TestASlowCallHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, fake := start(chatfake.Fault{})
		fake.SetFault(func(c chatfake.Call) chatfake.Fault { return chatfake.Fault{Hang: c.N == 1} })
		go func() { _, _, _ = client.Post(t.Context(), channel, reminder) }()
		synctest.Wait()
		if _, _, err := client.Post(t.Context(), channel, reminder); err != nil {
			t.Error(err)
		}
	})
}

func TestCheckMentions(t *testing.T) {
	roles := []*discordgo.Role{{ID: "21", Name: "on-call", Mentionable: true}, {ID: "22", Name: "quiet"}}
	for _, c := range []struct {
		mention string
		bot     int64 // its permissions
		want    string
	}{
		{mention: "role:21"},
		{mention: "user:7"},
		{mention: "role:22", want: "Allow anyone to @mention"},
		{mention: "role:22", bot: discordgo.PermissionMentionEveryone},
		{mention: "role:22", bot: discordgo.PermissionAdministrator},
		{mention: "role:23", want: "not a role in this channel's server"},
		{mention: "user:21", want: "write role:21"},
		{mention: "role:" + chatfake.DiscordServer, want: "@everyone"},
	} {
		fake := chatfake.NewDiscord(chatfake.Options{DiscordRoles: roles, DiscordPermissions: c.bot})
		client := discord.New(discord.Config{Token: "token", APIURL: "http://127.0.0.1/api", HTTP: chatfake.Client(fake)})
		problems, err := client.CheckMentions(t.Context(), channel, []string{c.mention})
		if err != nil || (len(problems) == 0) != (c.want == "") || !strings.Contains(fmt.Sprint(problems), c.want) {
			t.Errorf("%s with permissions %d: got %v, %v; want %q", c.mention, c.bot, problems, err, c.want)
		}
	}
}

func TestInstallURL(t *testing.T) {
	token := base64.RawStdEncoding.EncodeToString([]byte("1100000000000000001")) + ".middle.end"
	const want = "https://discord.com/oauth2/authorize?client_id=1100000000000000001&scope=bot&permissions=68608"
	for _, pasted := range []string{token, "Bot " + token + "\n"} {
		if got, err := discord.InstallURL(pasted); got != want || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := discord.InstallURL("client-secret-by-mistake"); err == nil || strings.Contains(err.Error(), "mistake") {
		t.Errorf("got %v, want an error that does not quote the value", err)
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
	check(discord.ParseChannel, "118", "118", " 118\r\n", "<#118>", "https://discord.com/channels/99/118",
		"https://ptb.discord.com/channels/99/118/130", "https://discordapp.com/channels/99/118/")
	check(discord.ParseChannel, "", "", "#ops", "118/../users", "1.18e+18", "https://discord.com/channels/99")
	check(discord.ParseMention, "user:117", "117", "user:117", "User: 117", "<@117>", "<@!117>")
	check(discord.ParseMention, "role:119", "role:119", "ROLE:119", "<@&119>")
	check(discord.ParseMention, "", "", "@everyone", "here", "@ana", "role:", "<@117> @everyone")
}
