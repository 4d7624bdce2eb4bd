package approval

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The prefixes of subjects and of approvers that are not email addresses. Each way of
// signing in has its own, so that no provider can pass someone off as another's user.
const (
	GroupPrefix       = "group:"        // an identity provider's group, as an approver
	OIDCPrefix        = "oidc:"         // an OpenID Connect subject
	SlackPrefix       = "slack:"        // a member (U… or W…) or a user group (S…)
	DiscordUserPrefix = "discord:user:" // a user's id
	DiscordRolePrefix = "discord:role:" // a role's id
)

// Person is someone on a review page, as sign-in describes them. The zero value has
// not signed in. Anyone who has signed in has a Subject, an Email or both.
type Person struct {
	// Subject is the provider's lasting id for the person, after its prefix: "oidc:248289",
	// "slack:U0123ABCD" or "discord:user:8035…". An authenticating proxy gives none.
	Subject string
	// Email is set only if it is verified.
	Email string
	// Alias is an unverified address or a user name. The person may have chosen it, so
	// it helps others to recognise them and never makes them an approver.
	Alias string
	// Groups are the identity provider's groups, without GroupPrefix.
	Groups []string
	// ChatGroups are Slack user groups and Discord roles, spelled as approvers are.
	ChatGroups []string
	// GroupsIncomplete means that a look-up failed or fell short, so the person may be in
	// more groups than these. It gives no power, and only changes how a refusal is recorded.
	GroupsIncomplete bool `json:"-"`
}

// Name is how cards, the audit log and the guards name the person: by their verified
// email if they have one, and otherwise by their subject. Only a verified email has an
// "@" in it. The name is empty for someone who has not signed in.
func (p Person) Name() string {
	switch {
	case p.Email != "":
		return foldEmail(p.Email)
	case p.Alias != "" && strings.HasPrefix(p.Subject, OIDCPrefix):
		// The subject alone would tell a reader nothing. The warning comes first, where no cut removes it.
		return "unverified " + escapeName(p.Alias) + " (" + escapeName(p.Subject) + ")"
	}
	return escapeName(p.Subject)
}

// Vote returns the person's vote for an outcome.
func (p Person) Vote(outcome Outcome) Vote {
	return Vote{By: p.Name(), Subject: p.Subject, Outcome: outcome}
}

// Vote is one person's choice.
type Vote struct {
	By string // Person.Name
	// Subject is Person.Subject. It is empty in a vote cast through a proxy or stored
	// under database format 1, where By is a verified email.
	Subject string
	Outcome Outcome
	At      time.Time // when it was cast; zero if that was not recorded
	Grant   Span      // how long an approver would also allow the same call
	Note    string    // typed by an approver, so as untrusted as the agent's text
	Calls   int       // how many requests the press answered, this one included; 0 if that was not recorded
	// Groups are the voter's groups that the route named, so that a later policy can tell
	// whether the vote still counts.
	Groups []string
	// Owner is the route's at the time. Whether the voter is in any other owner's group is not known.
	Owner string
}

// CastBy reports whether the vote is this person's, who then cannot add another. It is
// theirs if it has their subject or their verified email.
func (v Vote) CastBy(p Person) bool {
	if v.By == p.Name() {
		return true
	}
	if v.Subject != "" {
		return v.Subject == p.Subject
	}
	// The address is all that is known of this voter, so whoever claims it may be them.
	return p.Alias != "" && v.By == foldEmail(p.Alias)
}

// ChatUser returns the voter's id on a platform (a Destination's Platform), by which a
// card can mention them. It is empty unless they signed in through that platform.
func (v Vote) ChatUser(platform string) string {
	prefix, known := chatUserPrefixes[platform]
	if id, ok := strings.CutPrefix(v.Subject, prefix); known && ok {
		return id
	}
	return ""
}

var chatUserPrefixes = map[string]string{"slack": SlackPrefix, "discord": DiscordUserPrefix}

// WhyNotNamed says, for the audit log, why Names is false of a person.
func (route *Route) WhyNotNamed(p Person) string {
	if p.GroupsIncomplete && slices.ContainsFunc(route.Approvers, IsGroup) {
		return "not known to be an approver: their groups could not all be read"
	}
	return "not an approver"
}

// IsGroup reports whether an approver may stand for several people.
func IsGroup(approver string) bool {
	return strings.HasPrefix(approver, GroupPrefix) || strings.HasPrefix(approver, SlackPrefix+"S") || strings.HasPrefix(approver, DiscordRolePrefix)
}

// foldEmail lowers ASCII only: Unicode's folding would let a Kelvin sign pass for a k.
func foldEmail(email string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}, email)
}

// escapeName makes a provider's text fit for a header and for a list of names joined by
// commas, and unlike an email address. Different texts stay different.
func escapeName(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '@':
			escaped.WriteString("(at)")
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', strings.IndexByte(".:_-+|#=/", c) >= 0:
			escaped.WriteByte(c)
		default:
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	return escaped.String()
}
