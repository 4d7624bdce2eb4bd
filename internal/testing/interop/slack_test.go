//go:build interop

package interop_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	slackgo "github.com/slack-go/slack"

	"gaterelay/internal/testing/await"
	"gaterelay/internal/testing/rig"
)

var reviewLink = regexp.MustCompile(`http://[^"]+\?t=[\w-]+`)

// bearerTransport sends a token where the emulator reads it.
type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestACardItsReminderAndItsEditInAnIndependentSlack(t *testing.T) {
	t.Parallel()
	s, address := newSite(t), freeAddress(t)
	awaitLine(t, start(t, node(t, nodeProject(t), "slack.js", portOf(address), slackToken)), "listening: ")
	api := "http://" + address + "/api/"
	reader := slackgo.New("", slackgo.OptionAPIURL(api), slackgo.OptionHTTPClient(&http.Client{Transport: bearerTransport("reader")}))
	channels, _, err := reader.GetConversations(&slackgo.GetConversationsParameters{})
	check(t, err)
	channel := channels[slices.IndexFunc(channels, func(c slackgo.Channel) bool { return c.Name == "approvals" })].ID
	// thread returns the first message in the channel, and then its replies.
	thread := func() []slackgo.Message {
		history, err := reader.GetConversationHistory(&slackgo.GetConversationHistoryParameters{ChannelID: channel})
		check(t, err)
		if len(history.Messages) == 0 {
			t.Fatal("the webhook was taken, but the channel is empty")
		}
		first := history.Messages[len(history.Messages)-1]
		messages, _, _, err := reader.GetConversationReplies(&slackgo.GetConversationRepliesParameters{ChannelID: channel, Timestamp: first.Timestamp})
		check(t, err)
		return messages
	}
	shows := func(m slackgo.Message, text string) bool {
		blocks, err := json.Marshal(m.Blocks)
		check(t, err)
		return strings.Contains(string(blocks), text)
	}

	escalate := s.addStandInGate()
	s.env = s.env.With(rig.Env{"RELAY_SLACK_API_URL": api, "RELAY_SLACK_CHANNEL": channel, "RELAY_SLACK_MENTION": "U0ANA0123456789"})
	s.setPolicy("routes: [{name: hurried, remind_after: 1s}]")
	s.serve()

	escalate("run_sql", "DELETE FROM invoices")
	card := thread()[0]
	blocks, err := json.Marshal(card.Blocks)
	check(t, err)
	link := reviewLink.FindString(string(blocks))
	if link == "" || !shows(card, "DELETE FROM invoices") || card.Text == "" {
		t.Fatalf("the card lacks its link, its preview or its notification: %q %s", card.Text, blocks)
	}

	await.Until(t, "a reminder in the card's thread", func() bool { return len(thread()) > 1 })
	if reminder := thread()[1]; !shows(reminder, "U0ANA0123456789") {
		t.Errorf("the reminder mentions nobody: %q", reminder.Text)
	}

	decide(t, link, "deny", nil)
	await.Until(t, "an edit that takes the link away", func() bool { return !shows(thread()[0], tokenOf(link)) })
	if edited := thread()[0]; edited.Timestamp != card.Timestamp || edited.Edited == nil || !shows(edited, "run_sql") {
		t.Errorf("the closed card is %+v", edited.Msg)
	}
}
