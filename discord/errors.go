package discord

import (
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
	fixAddress     = "check RELAY_DISCORD_API_URL and any proxy in between"
)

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

// failure is nil for a success, and otherwise a *relay.ChatError.
func (a *answer) failure(method string) error {
	cause := "Discord answered HTTP " + strconv.Itoa(a.status)
	if a.status/100 == 2 {
		if a.isJSON && snowflake.MatchString(a.ID) {
			return nil
		}
		return &relay.ChatError{Class: relay.ClassRetry, Cause: cause + " without an id", Fix: fixAddress}
	}
	d, known := knownCodes[a.Code]
	if a.Code != 0 {
		cause += ", code " + strconv.Itoa(a.Code)
	}
	if known {
		cause += " (" + d.meaning + ")"
	}
	if !known || a.status == http.StatusTooManyRequests {
		d = a.diagnoseStatus()
	}
	if d.class == relay.ClassFrozen && method != http.MethodPatch {
		d.class = relay.ClassChannel
	}
	return &relay.ChatError{Class: d.class, Cause: cause, Fix: d.fix, MaybeBody: a.status == http.StatusInternalServerError}
}

func (a *answer) diagnoseStatus() diagnosis {
	switch {
	case a.status == http.StatusTooManyRequests:
		return diagnosis{class: relay.ClassWait}
	case a.status >= http.StatusInternalServerError, a.status == http.StatusRequestTimeout:
		return diagnosis{class: relay.ClassRetry}
	case a.status == http.StatusUnauthorized:
		return diagnosis{class: relay.ClassCredentials, fix: fixToken}
	case a.status == http.StatusForbidden:
		return diagnosis{class: relay.ClassChannel, fix: fixAccess}
	case a.status == http.StatusBadRequest, a.status == http.StatusRequestEntityTooLarge:
		return diagnosis{class: relay.ClassBody}
	}
	return diagnosis{class: relay.ClassRetry, fix: fixAddress}
}
