package signin

// Caveat is something that the provider left out, for lack of which an approver may not
// be recognised. Sessions store it, so it is a short code that Text and Fix spell out.
type Caveat string

// The caveats.
const (
	NoEmail          Caveat = "no_email"
	UnverifiedEmail  Caveat = "unverified_email"
	PersonalGoogle   Caveat = "personal_google"
	NoGroups         Caveat = "no_groups"
	UnreadableGroups Caveat = "unreadable_groups"
	GroupOverage     Caveat = "group_overage"
	GroupsUnchecked  Caveat = "groups_unchecked"
	RolesUnchecked   Caveat = "roles_unchecked"
)

var caveats = map[Caveat]struct{ text, fix string }{
	NoEmail: {
		"The provider gave no usable email address for you, so you cannot be recognised by one.",
		"name approvers by group, or have the provider send the email claim",
	},
	UnverifiedEmail: {
		"The provider does not say that your email address is verified, so you cannot be recognised by it.",
		"name approvers by group; or have the provider send email_verified (Entra ID: xms_edov); " +
			"or, if only administrators can set addresses there, set RELAY_OIDC_TRUST_EMAILS=true",
	},
	PersonalGoogle: {
		"This is a personal Google account made with another provider's address, so you cannot be recognised by that address.",
		"sign in with a Google Workspace or Gmail account",
	},
	NoGroups: {
		"The provider sent no groups for you.",
		"have the provider send groups, and name their claim in RELAY_OIDC_GROUPS_CLAIM and any scope for it in RELAY_OIDC_SCOPES",
	},
	UnreadableGroups: {
		"Your groups could not be read from the provider. Signing in again may help.",
		"the claim that RELAY_OIDC_GROUPS_CLAIM names must be a list of names, and the relay must reach the provider's UserInfo endpoint",
	},
	GroupOverage: {
		"You are in more than 200 groups, so Microsoft Entra ID sent none of them (a groups overage).",
		`in the app's token configuration choose "Groups assigned to the application", or use app roles with RELAY_OIDC_GROUPS_CLAIM=roles`,
	},
	GroupsUnchecked: {
		"Slack did not say who is in one of the approvers' user groups, so that group does not count for now. Try again in a minute.",
		"check that each slack:S… approver exists, that the bot has the scope usergroups:read and that the workspace has a paid plan",
	},
	RolesUnchecked: {
		"Discord did not say which roles you have in one of the relay's servers, so those do not count for now. Try again in a minute.",
		"check that the bot is in the server of every Discord channel that a route names, and can see that channel",
	},
}

// Text tells the visitor what is missing.
func (c Caveat) Text() string { return caveats[c].text }

// Fix tells the operator what to change.
func (c Caveat) Fix() string { return caveats[c].fix }

// HidesGroups reports whether the person may be in groups of which the relay has not learnt.
func (c Caveat) HidesGroups() bool {
	return c == UnreadableGroups || c == GroupOverage || c == GroupsUnchecked || c == RolesUnchecked
}
