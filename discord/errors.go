package discord

import (
	"errors"
	"net/http"
	"strconv"

	"gaterelay/relay"
)

const codeReplyNeedsHistory = 160002

const (
	fixToken       = "set RELAY_DISCORD_TOKEN to a token from Reset Token on the application's Bot page (not the client secret or public key)"
	fixChannel     = "check the channel's id: right-click the channel and choose Copy Link"
	fixPermissions = "give the bot View Channel, Send Messages and Read Message History in this channel (in a thread, Send Messages in Threads too)"
	fixAccess      = "add the bot to the server with the link from `relay setup discord`, and " + fixPermissions
	fixChannelKind = "choose a text channel or a thread: a bot cannot post straight into a forum or a category"
	fixThread      = "reopen the thread, or choose another channel"
	fixMentionable = `turn on "Allow anyone to @mention this role" under Server Settings, Roles`
	fixCloudflare  = "let any proxy in between pass the User-Agent header on unchanged, or call Discord from another address"
	fixAddress     = "check RELAY_DISCORD_API_URL and any proxy in between"
)

// diagnosis is the kind of a failure, what its code means, and what the operator can do about it.
type diagnosis struct {
	class   relay.Class
	meaning string
	fix     string
}

// knownCodes are from https://discord.com/developers/docs/topics/opcodes-and-status-codes.
// Discord's own messages are never quoted, since they can echo what we sent.
var knownCodes = map[int]diagnosis{
	20016: {relay.ClassWait, "slow mode", ""},
	20022: {relay.ClassWait, "announcement rate limit", ""},
	20028: {relay.ClassWait, "channel rate limit", ""},
	20029: {relay.ClassWait, "server rate limit", ""},
	30046: {relay.ClassWait, "too many edits of old messages", ""},
	40062: {relay.ClassWait, "service rate limit", ""},

	130000: {relay.ClassRetry, "overloaded", ""},
	40333:  {relay.ClassRetry, "blocked by Cloudflare", fixCloudflare}, // a 403, but no permission is missing

	40001: {relay.ClassCredentials, "unauthorised", fixToken},
	50014: {relay.ClassCredentials, "invalid token", fixToken},

	10003:                 {relay.ClassChannel, "unknown channel", fixChannel},
	50001:                 {relay.ClassChannel, "missing access", fixAccess},
	50013:                 {relay.ClassChannel, "missing permissions", fixPermissions},
	50008:                 {relay.ClassChannel, "not a text channel", fixChannelKind},
	50024:                 {relay.ClassChannel, "wrong kind of channel", fixChannelKind},
	160005:                {relay.ClassChannel, "locked thread", fixThread},
	codeReplyNeedsHistory: {relay.ClassChannel, "cannot reply without history", fixPermissions},

	50035:  {relay.ClassBody, "invalid body", ""},
	200000: {relay.ClassBody, "blocked by AutoMod", ""},
	200001: {relay.ClassBody, "title blocked by AutoMod", ""},
	240000: {relay.ClassBody, "blocked by the link filter", ""},

	10008: {relay.ClassDeleted, "unknown message", ""},
	50005: {relay.ClassFrozen, "another author's message", fixPermissions},
	50083: {relay.ClassFrozen, "archived thread", fixThread},
}

func (r *response) Error() string {
	text := "Discord answered HTTP " + strconv.Itoa(r.status)
	if r.Code != 0 {
		text += ", code " + strconv.Itoa(r.Code)
	}
	if d, known := knownCodes[r.Code]; known {
		text += " (" + d.meaning + ")"
	}
	return text
}

func hasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*response](err)
	return ok && refusal.Code == code
}

// classify says what kind of failure a refusal is, and how to fix it.
func (r *response) classify() *relay.ChatError {
	d, known := knownCodes[r.Code]
	if !known || r.status == http.StatusTooManyRequests {
		d = r.diagnoseStatus()
	}
	if d.class == relay.ClassFrozen && r.method != http.MethodPatch {
		d.class = relay.ClassChannel
	}
	return &relay.ChatError{Class: d.class, Cause: r.Error(), Fix: d.fix, MaybeBody: r.status == http.StatusInternalServerError}
}

func (r *response) diagnoseStatus() diagnosis {
	switch {
	case r.status == http.StatusTooManyRequests:
		return diagnosis{class: relay.ClassWait}
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout:
		return diagnosis{class: relay.ClassRetry}
	case r.status == http.StatusUnauthorized:
		return diagnosis{class: relay.ClassCredentials, fix: fixToken}
	case r.status == http.StatusForbidden:
		return diagnosis{class: relay.ClassChannel, fix: fixAccess}
	case r.status == http.StatusBadRequest, r.status == http.StatusRequestEntityTooLarge:
		return diagnosis{class: relay.ClassBody}
	}
	return diagnosis{class: relay.ClassRetry, fix: fixAddress}
}
