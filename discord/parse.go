package discord

import (
	"errors"
	"regexp"
	"strings"
)

const (
	idPattern  = `([1-9][0-9]{0,19})`
	userPrefix = "user:"
	rolePrefix = "role:"
)

var (
	snowflake   = regexp.MustCompile(`^` + idPattern + `$`)
	channelForm = regexp.MustCompile(`^(?:` + idPattern + `|<#` + idPattern + `>|` +
		`(?:https?://)?(?:\w+\.)?discord(?:app)?\.com/channels/(?:\d+|@me)/` + idPattern + `(?:[/?#].*)?)$`)
	userForm = regexp.MustCompile(`^(?:(?:(?i:user): *|@)?` + idPattern + `|<@!?` + idPattern + `>)$`)
	roleForm = regexp.MustCompile(`^(?:(?:(?i:role): *|@?&)` + idPattern + `|<@&` + idPattern + `>)$`)
)

// ParseChannel reads a channel's id or link, and returns its id.
// Its error does not quote s, which may be a misplaced secret.
func ParseChannel(s string) (string, error) {
	if id := findID(channelForm, s); id != "" {
		return id, nil
	}
	return "", errors.New("not a Discord channel: a name is not enough, so right-click the channel, choose Copy Link, and give that link or the id at its end")
}

// ParseMention reads whom to ping, and returns "user:ID" or "role:ID". A bare id is a user's.
func ParseMention(s string) (string, error) {
	if id := findID(userForm, s); id != "" {
		return userPrefix + id, nil
	}
	if id := findID(roleForm, s); id != "" {
		return rolePrefix + id, nil
	}
	return "", errors.New("not a Discord mention: give user:ID or role:ID (turn on Developer Mode, then right-click the user or role to copy its id)")
}

// findID returns the one group of the form that matched, if any did.
func findID(form *regexp.Regexp, s string) string {
	if m := form.FindStringSubmatch(strings.TrimSpace(s)); m != nil {
		return strings.Join(m[1:], "")
	}
	return ""
}

func splitMention(mention string) (id string, isRole bool) {
	return strings.CutPrefix(strings.TrimPrefix(mention, userPrefix), rolePrefix)
}
