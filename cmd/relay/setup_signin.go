package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gaterelay/internal/config"
	"gaterelay/internal/review/signin"
	"gaterelay/slack"
)

const examplePublicURL = "https://relay.example.com"

const slackSignInSteps = `Let approvers sign in with Slack, through the app that is already installed.

1. At https://api.slack.com/apps open the app, then "App Manifest". Replace the
   manifest with this one, or add its redirect URL and scopes to yours, and save:

%[1]s
   users:read tells whether a member is still active, and usergroups:read who is
   in a user group. Do not add openid or email: each person grants those.
2. Under "Install App", reinstall it to the workspace.
3. Under "Basic Information", copy the Client ID and the Client Secret.
4. Add these lines to the relay's settings. An approver is a member (Copy member
   ID, in their profile), a user group (slack:S0123ABCD) or an email.

RELAY_PUBLIC_URL=%[2]s
RELAY_SLACK_CLIENT_ID=paste-the-client-id
RELAY_SLACK_CLIENT_SECRET=paste-the-client-secret
RELAY_APPROVERS=slack:U0123ABCD
RELAY_GATE_REVIEW=relay

   Whoever can edit a user group can make themselves an approver, so check that
   only admins can.
`

const discordSignInSteps = `Let approvers sign in with Discord, through the app that is already installed.

1. At https://discord.com/developers/applications open the app, then "OAuth2".
2. Under "Redirects", add this one, and save:

%[1]s

3. On the same page, copy the Client ID. Press Reset Secret and copy the client
   secret, which is not the bot's token. The bot needs no new permission.
4. Add these lines to the relay's settings. An approver is a user or a role
   (discord:role:ID). With Developer Mode on, right-click either to copy its id.

RELAY_PUBLIC_URL=%[2]s
RELAY_DISCORD_CLIENT_ID=paste-the-client-id
RELAY_DISCORD_CLIENT_SECRET=paste-the-client-secret
RELAY_APPROVERS=discord:user:paste-the-id
RELAY_GATE_REVIEW=relay

   Whoever can hand out a role can make approvers, so choose one that members
   cannot give themselves.
`

const lastSignInStep = `
   Leave out RELAY_GATE_REVIEW if the relay does not serve Gate.
5. Try one sign-in, then restart the relay:

relay doctor --sign-in
`

// withSignIn gives a setup command the flag --sign-in, which prints other steps in place of its own.
func withSignIn(cmd *cobra.Command, printSteps func(out io.Writer, publicURL string) error) *cobra.Command {
	signIn := cmd.Flags().Bool("sign-in", false, "print the steps that let approvers sign in through the installed app")
	install := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*signIn {
			return install(cmd, args)
		}
		out, cfg := cmd.OutOrStdout(), config.Read()
		public := &cfg.Env.PublicURL
		if err := public.Err(); err != nil {
			return err
		}
		if err := printSteps(out, cmp.Or(cfg.PublicURL, examplePublicURL)); err != nil {
			return err
		}
		fmt.Fprint(out, lastSignInStep)
		if !public.IsSet() {
			fmt.Fprintf(out, "\n%s stands for the relay's address. Set %s\nand run this again to have it filled in.\n", examplePublicURL, public.Name)
		}
		return nil
	}
	return cmd
}

func printSlackSignIn(out io.Writer, publicURL string) error {
	if !strings.HasPrefix(strings.ToLower(publicURL), "https:") {
		return fmt.Errorf("RELAY_PUBLIC_URL is %s, and Slack redirects only to https", publicURL)
	}
	fmt.Fprintf(out, slackSignInSteps, slack.SignInManifest(publicURL+signin.CallbackPath), publicURL)
	return nil
}

func printDiscordSignIn(out io.Writer, publicURL string) error {
	fmt.Fprintf(out, discordSignInSteps, publicURL+signin.CallbackPath, publicURL)
	return nil
}
