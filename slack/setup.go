package slack

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

const (
	botName   = "gate-relay"
	postScope = "chat:write"
)

// manifest has places for the redirect URLs and for further scopes.
const manifest = `{
  "display_information": {
    "name": "Gate Relay",
    "description": "Asks a person before an AI agent does something risky."
  },
  "features": {
    "bot_user": {
      "display_name": "` + botName + `"
    }
  },
  "oauth_config": {
    %s"scopes": {
      "bot": ["` + postScope + `"%s]
    }
  }
}
`

// Manifest describes a Slack app with the one scope that the relay needs.
func Manifest() []byte { return fmt.Appendf(nil, manifest, "", "") }

// SignInManifest is the Manifest of an app that people also sign in through. It adds the
// redirect URL, and the bot scopes that tell whether a member is active and who is in a
// user group.
func SignInManifest(redirectURL string) []byte {
	quoted, _ := json.Marshal(redirectURL) // a string always encodes
	return fmt.Appendf(nil, manifest, `"redirect_urls": [`+string(quoted)+"],\n    ", `, "users:read", "usergroups:read"`)
}

// InstallURL opens Slack's page for creating an app from the Manifest.
func InstallURL() string {
	oneLine := strings.Join(strings.Fields(string(Manifest())), " ")
	return "https://api.slack.com/apps?new_app=1&manifest_json=" + strings.ReplaceAll(url.QueryEscape(oneLine), "+", "%20")
}
