package slack

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
)

const (
	fixToken   = "set RELAY_SLACK_TOKEN to the Bot User OAuth Token (xoxb-) on the app's OAuth & Permissions page"
	fixInstall = "install the app in the workspace again, then " + fixToken
	fixScope   = "add the bot scope chat:write on the app's OAuth & Permissions page and reinstall the app"
	fixInvite  = "give the channel's id or link, and invite the bot: type /invite @" + botName + " in that channel"
	fixAdmin   = "ask a workspace admin to let the app post in this channel, or choose another channel"
	fixAddress = "check RELAY_SLACK_API_URL and any proxy in between"
)

// diagnosis is the kind of a failure, and what the operator can do about it.
type diagnosis struct {
	class approval.Class
	fix   string
}

// knownCodes are from the pages of chat.postMessage and chat.update at https://docs.slack.dev.
var knownCodes = map[string]diagnosis{
	"ratelimited":  {approval.ClassWait, ""},
	"rate_limited": {approval.ClassWait, ""},

	"internal_error":             {approval.ClassRetry, ""},
	"fatal_error":                {approval.ClassRetry, ""},
	"service_unavailable":        {approval.ClassRetry, ""},
	"request_timeout":            {approval.ClassRetry, ""},
	"update_failed":              {approval.ClassRetry, ""},
	"external_channel_migrating": {approval.ClassRetry, ""},

	"invalid_auth":           {approval.ClassCredentials, fixToken},
	"not_authed":             {approval.ClassCredentials, fixToken},
	"not_allowed_token_type": {approval.ClassCredentials, fixToken},
	"token_revoked":          {approval.ClassCredentials, fixInstall},
	"account_inactive":       {approval.ClassCredentials, fixInstall},
	"token_expired":          {approval.ClassCredentials, "use an app without token rotation, and " + fixToken},
	"missing_scope":          {approval.ClassCredentials, fixScope},

	"channel_not_found":      {approval.ClassChannel, fixInvite},
	"not_in_channel":         {approval.ClassChannel, fixInvite},
	"is_archived":            {approval.ClassChannel, "unarchive the channel, or choose another"},
	"team_not_found":         {approval.ClassChannel, "give the channel's id or link: with an organisation-wide token, Slack cannot look up a #name"},
	"messages_tab_disabled":  {approval.ClassChannel, "choose a channel, or turn on the Messages Tab on the app's App Home page"},
	"message_limit_exceeded": {approval.ClassChannel, "the workspace has reached Slack's limit on messages; ask a workspace admin"},
	"accesslimited":          {approval.ClassChannel, "ask a workspace admin to allow the IP address that the relay calls Slack from"},

	"message_not_found":   {approval.ClassDeleted, ""},
	"cant_update_message": {approval.ClassFrozen, ""},
	"edit_window_closed":  {approval.ClassFrozen, ""},
	"is_inactive":         {approval.ClassFrozen, "choose a channel that is not frozen, archived or deleted"},
}

// codeFamilies class the other codes by a word in them. The first match wins.
var codeFamilies = []struct {
	words []string
	diagnosis
}{
	{[]string{"restricted_action", "channel", "access", "permission"}, diagnosis{approval.ClassChannel, fixAdmin}},
	{[]string{"auth", "token", "scope"}, diagnosis{approval.ClassCredentials, fixToken}},
	{[]string{"block", "too_long", "too_large", "invalid_", "no_text"}, diagnosis{approval.ClassBody, ""}},
}

// replyRefusals are the codes for a thread that takes no reply.
var replyRefusals = []string{
	"cannot_reply_to_message", "thread_not_found",
	"restricted_action_thread_locked", "restricted_action_non_threadable_channel",
}

func codeOf(err error) string {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return ""
}

// classify turns a failed call into a *approval.ChatError that quotes nothing we sent.
func classify(err error) (approval.Hold, *approval.ChatError) {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return approval.Hold{}, &approval.ChatError{Class: approval.ClassRetry, Cause: "calling Slack failed: " + httpx.Describe(err)}
	}
	d, recognised := diagnose(r)
	failure := &approval.ChatError{Class: d.class, Cause: r.Error(), Fix: d.fix, MaybeBody: !recognised}
	if d.class != approval.ClassWait {
		return approval.Hold{}, failure
	}
	return approval.Hold{For: min(max(r.retryAfter, time.Second), time.Hour), Scope: approval.HoldMethod}, failure
}

func diagnose(r *refusal) (d diagnosis, recognised bool) {
	switch {
	case r.status == http.StatusTooManyRequests:
		return diagnosis{approval.ClassWait, ""}, true
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		return diagnosis{approval.ClassRetry, ""}, true
	case r.code != "":
		return diagnoseCode(r.code)
	case r.status == http.StatusUnauthorized:
		return diagnosis{approval.ClassCredentials, fixToken}, true
	case r.status == http.StatusRequestEntityTooLarge:
		return diagnosis{approval.ClassBody, ""}, true
	}
	// Whatever answered does not speak like Slack.
	return diagnosis{approval.ClassRetry, fixAddress}, true
}

func diagnoseCode(code string) (d diagnosis, recognised bool) {
	if d, ok := knownCodes[code]; ok {
		return d, true
	}
	for _, family := range codeFamilies {
		if slices.ContainsFunc(family.words, func(word string) bool { return strings.Contains(code, word) }) {
			return family.diagnosis, true
		}
	}
	return diagnosis{approval.ClassRetry, ""}, false
}
