package slack

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// maxChannelName is checked apart: as a repeat count it would cost the pattern megabytes.
const maxChannelName = 80

var (
	channelID = regexp.MustCompile(`^[CGD][A-Z0-9]{2,20}$`)
	// pastedChannel matches a channel's link, from the app or a browser, and its markup.
	pastedChannel = regexp.MustCompile(`^(?:<#|(?:https?://)?(?:[\w-]+\.)*slack(?:-gov)?\.com/(?:archives|messages|client/\w+)/)([CGD][A-Z0-9]{2,20})(?:[/?#|>].*)?$`)
	channelName   = regexp.MustCompile(`^#?([\pL\pM\pN_-]+)$`)

	mentionID     = regexp.MustCompile(`^[UWS][A-Z0-9]{2,14}$`)
	pastedMention = regexp.MustCompile(`^<(?:@|!subteam\^|!)(\w+)(?:\|[^>]*)?>$`)
)

// ParseChannel reads a channel's id, name or link, and returns its id or "#name".
// Its error does not quote s, which may be a misplaced secret.
func ParseChannel(s string) (string, error) {
	s = strings.TrimSpace(s)
	if channelID.MatchString(s) {
		return s, nil
	}
	if m := pastedChannel.FindStringSubmatch(s); m != nil {
		return m[1], nil
	}
	if strings.HasPrefix(s, "xox") || strings.HasPrefix(s, "xapp-") {
		return "", errors.New("this is a Slack token, not a channel: give an id such as C0123ABCD, a #name or the channel's link")
	}
	if m := channelName.FindStringSubmatch(s); m != nil && utf8.RuneCountInString(m[1]) <= maxChannelName {
		return "#" + strings.ToLower(m[1]), nil
	}
	return "", errors.New("not a Slack channel: give one id such as C0123ABCD, a #name or the channel's link")
}

// ParseMention reads whom to ping, and returns a member's or user group's id,
// "here" or "channel".
func ParseMention(s string) (string, error) {
	s = strings.TrimSpace(s)
	if m := pastedMention.FindStringSubmatch(s); m != nil {
		s = m[1]
	}
	s, typed := strings.CutPrefix(s, "@")
	if lower := strings.ToLower(s); isBroadcast(lower) {
		return lower, nil
	}
	// A handle such as @SRE has the form of an id, but no digit.
	if mentionID.MatchString(s) && (!typed || strings.ContainsAny(s, "0123456789")) {
		return s, nil
	}
	return "", errors.New("not a Slack mention: a name pings nobody, so give a member id in capitals (U0123ABCD, from Copy member ID in the profile), a user group id (S0123ABCD), here or channel")
}

func isBroadcast(mention string) bool { return mention == "here" || mention == "channel" }

func isGroup(mention string) bool { return strings.HasPrefix(mention, "S") }
