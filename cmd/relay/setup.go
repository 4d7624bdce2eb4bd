package main

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gaterelay/discord"
	"gaterelay/internal/config"
	"gaterelay/slack"
)

const slackSteps = `Install Gate Relay as a Slack app. It asks for one scope, chat:write.

1. Open this link, choose your workspace, and press Create:

%s

2. Under "Install App", install it to the workspace and copy the Bot User OAuth
   Token, which starts with xoxb-.
3. In the channel for approvals, type /invite and add the app. Whoever can read
   that channel can open the review links, so prefer a private one. Right-click
   the channel and copy its link: Slack may not find a private channel by name.
   A card notifies nobody unless it has a mention. "here" pings the channel's
   active members; a member's or user group's id (U0123ABCD, S0123ABCD) also
   reaches people who are away.
`

const slackSettings = `RELAY_SLACK_TOKEN=xoxb-paste-the-token
RELAY_SLACK_CHANNEL=paste-the-channel-link
RELAY_SLACK_MENTION=here`

const discordBeforeToken = `Install Gate Relay as a Discord app.

1. At https://discord.com/developers/applications press New Application.
2. Under "Bot", press Reset Token and copy the token. It needs no intents.
3. Run this again with the token, to get the install link and the other steps:

   RELAY_DISCORD_TOKEN=paste-the-token relay setup discord
`

const discordSteps = `Install Gate Relay as a Discord app. It asks to view channels, send messages and
read their history.

1. Open this link and choose your server:

%s

2. Let the bot into the channel for approvals. Whoever can read that channel can
   open the review links, so prefer a private one.
3. Right-click the channel and choose Copy Link. A card notifies nobody unless
   it has a mention: turn on Developer Mode, right-click a person or a role, and
   give its id as user:ID or role:ID. A role must allow anyone to @mention it.
`

const discordSettings = `RELAY_DISCORD_TOKEN=paste-the-same-token
RELAY_DISCORD_CHANNEL=paste-the-channel-link
RELAY_DISCORD_MENTION=role:paste-the-id`

const lastSteps = `
4. Save these lines in a private file, relay.env, and fill in your own token,
   channel, mention and Gate address. The secret is new, and saved nowhere else.

%[1]s
RELAY_GATE_URL=https://agents.example.com
RELAY_GATE_SECRET=%[2]s

5. Load them, post a test card, and start the relay:

set -a; . ./relay.env; set +a
relay doctor --post
relay serve

6. Give Gate the relay's address and the same secret. Once it works, move the
   secret to your secret store.

services.AddInvarixGateApprovals(approvals =>
{
    approvals.WebhookUri = new Uri("https://relay.example.com/gate");
    approvals.PublicBaseAddress = new Uri("https://agents.example.com"); // = RELAY_GATE_URL
    approvals.SharedSecret = "%[2]s";
    approvals.RequireInboundSecret = false; // on, the buttons on Gate's page stop working
});

   Keep on_approval_timeout at deny: it decides every call that reaches nobody.

Without Gate, for Claude Code, Codex or any agent that can make an HTTP call:
leave out the two RELAY_GATE_ lines and step 6, and before step 5 do these.

a. Name the approvers and let them sign in, since such an agent may be able to
   read chat. Run this command again with --sign-in for the steps.
b. Start a file policy.yaml with the line "agents:", and add
   RELAY_POLICY=policy.yaml to relay.env.
c. Run "relay key NAME" for each agent, and do as it says.

For wardcell, docs/getting-started.md has the steps.
`

func setupCommand() *cobra.Command {
	return group("setup", "Print the steps to install the relay as a Slack or Discord app",
		withSignIn(&cobra.Command{
			Use:     "slack",
			Short:   "Print the link that creates the Slack app, and the settings to use",
			Example: "  relay setup slack\n  relay setup slack --sign-in",
			Args:    arguments(0, 0),
			RunE: func(cmd *cobra.Command, _ []string) error {
				printSteps(cmd.OutOrStdout(), slackSteps, slack.InstallURL(), slackSettings)
				return nil
			},
		}, printSlackSignIn),
		withSignIn(&cobra.Command{
			Use:     "discord",
			Short:   "Print the link that installs the Discord bot, and the settings to use",
			Example: "  RELAY_DISCORD_TOKEN_FILE=discord.token relay setup discord\n  relay setup discord --sign-in",
			Args:    arguments(0, 0),
			RunE:    setUpDiscord,
		}, printDiscordSignIn))
}

func setUpDiscord(cmd *cobra.Command, _ []string) error {
	cfg := config.Read()
	token := &cfg.Env.DiscordToken
	if err := token.Err(); err != nil {
		return err
	}
	if !token.IsSet() {
		fmt.Fprint(cmd.OutOrStdout(), discordBeforeToken)
		return fmt.Errorf("%s is not set yet", token.Name)
	}
	link, err := discord.InstallURL(cfg.DiscordToken)
	if err != nil {
		return fmt.Errorf("%s: %w", token.Name, err)
	}
	printSteps(cmd.OutOrStdout(), discordSteps, link, discordSettings)
	return nil
}

func printSteps(out io.Writer, steps, link, settings string) {
	fmt.Fprintf(out, steps, link)
	fmt.Fprintf(out, lastSteps, settings, newSecret())
}

func newSecret() string {
	secret := make([]byte, 24)
	_, _ = rand.Read(secret) // it never fails
	return hex.EncodeToString(secret)
}
