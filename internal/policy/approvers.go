package policy

import (
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/wording"
)

// AnyoneWithLink is the value of RELAY_APPROVERS that asks for no names.
const AnyoneWithLink = "anyone-with-link"

// maxSlackGroups is how many user groups Slack will list in a minute, which is how
// often sign-in asks again about each.
const maxSlackGroups = 20

const (
	approverForms = "group:NAME, slack:U…, slack:S…, discord:user:ID or discord:role:ID"
	setSignIn     = "set RELAY_OIDC_ISSUER, RELAY_IDENTITY_HEADER, RELAY_SLACK_CLIENT_ID or RELAY_DISCORD_CLIENT_ID"

	slackGroupPrefix = approval.SlackPrefix + "S"
	discordPrefix    = "discord:"
)

var (
	// slackID is in capitals only, or "slack:sam" would pass for a user group.
	slackID         = regexp.MustCompile(`^[UWS][A-Z0-9]{2,20}$`)
	discordApprover = regexp.MustCompile(`^discord:(user|role):[1-9][0-9]{0,19}$`)
)

// ParseApprovers checks a list of approvers and returns it without repeats, each in
// the form that approval.Route.Names knows. AnyoneWithLink, standing alone, names nobody.
func ParseApprovers(entries []string) ([]string, error) {
	if len(entries) == 1 && strings.EqualFold(strings.TrimSpace(entries[0]), AnyoneWithLink) {
		return nil, nil
	}
	var approvers []string
	var errs []error
	for _, entry := range entries {
		approver, err := parseApprover(entry)
		approvers, errs = appendNew(approvers, approver), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return approvers, nil
}

func parseApprover(entry string) (string, error) {
	entry = strings.TrimSpace(entry)
	lower := strings.ToLower(entry)
	switch {
	case lower == AnyoneWithLink:
		return "", fmt.Errorf("%s is allowed only as the whole of RELAY_APPROVERS", AnyoneWithLink)
	case lower == approval.OwnerWord:
		return lower, nil
	case hasHidden(entry):
		return "", fmt.Errorf("%+q holds a hidden character", entry)
	case strings.Contains(entry, "*"):
		return "", fmt.Errorf("%q: approvers take no wildcards; use group:NAME", entry)
	case strings.HasPrefix(lower, approval.GroupPrefix) && len(entry) > len(approval.GroupPrefix):
		return approval.GroupPrefix + strings.TrimSpace(entry[len(approval.GroupPrefix):]), nil
	case strings.HasPrefix(lower, approval.SlackPrefix):
		if id := strings.TrimSpace(entry[len(approval.SlackPrefix):]); slackID.MatchString(id) {
			return approval.SlackPrefix + id, nil
		}
		return "", fmt.Errorf("%q: write the id of a member or a user group, as in slack:U0123ABCD or slack:S0123ABCD", entry)
	case strings.HasPrefix(lower, discordPrefix):
		if approver := strings.ReplaceAll(lower, ": ", ":"); discordApprover.MatchString(approver) {
			return approver, nil
		}
		return "", fmt.Errorf("%q: write discord:user:ID or discord:role:ID, with the id in digits", entry)
	}
	if address, err := mail.ParseAddress(entry); err != nil || address.Address != entry {
		return "", fmt.Errorf("%q is neither a bare email address nor %s", entry, approverForms)
	}
	return lower, nil
}

// checkRecognisable refuses an approver whom the way of signing in can never name. Such
// an entry matches nobody, and could leave a route with no one who may decide.
func (p *parser) checkRecognisable(approver string, line int, setting string) {
	env := &p.env
	if env.Offline || !env.SignIn || approver == "" || approver == approval.OwnerWord { // a lack of sign-in, or a bad entry, has been reported
		return
	}
	instead := map[string]string{
		"":        "list people by email",
		"slack":   "use emails, slack:U… for a member or slack:S… for a user group",
		"discord": "use discord:user:ID or discord:role:ID",
	}[env.SignInWith]
	switch platform, _, _ := strings.Cut(approver, ":"); {
	case strings.HasPrefix(approver, approval.GroupPrefix):
		if !env.SignInGroups {
			p.failf(line, "%s: %s can match nobody, because this way of signing in gives no groups; %s", setting, approver, instead)
		}
	case platform == "slack" || platform == "discord":
		if env.SignInWith != platform {
			p.failf(line, "%s: %s can match nobody unless people sign in with that app (RELAY_%s_CLIENT_ID); otherwise %s", setting, approver, strings.ToUpper(platform), instead)
		}
	case env.SignInWith == "discord":
		p.failf(line, "%s: %s can match nobody, because signing in with Discord gives no email; %s", setting, approver, instead)
	}
}

func (p *parser) checkSlackGroups(approvers []string) {
	groups := slices.DeleteFunc(approvers, func(a string) bool { return !strings.HasPrefix(a, slackGroupPrefix) })
	if len(groups) > maxSlackGroups {
		p.failf(0, "the approvers name %d Slack user groups, and Slack's rate limit allows %d to be kept up to date; merge some", len(groups), maxSlackGroups)
	}
}

// readApprovers reads a route's approvers and quorum, and refuses what could not be enforced.
func (p *parser) readApprovers(values mapping, m *matcher) (approvers []string, quorum int) {
	quorum = p.positive(values, "quorum")
	if values["approvers"] == nil {
		if quorum > 0 {
			p.failf(values["quorum"].Line, "quorum needs approvers on the same route")
		}
		return nil, quorum
	}
	approvers = p.readApproverList(values, m)
	if quorum > len(approvers) && !slices.ContainsFunc(approvers, approval.IsGroup) {
		p.failf(values["quorum"].Line, "a quorum of %d cannot be met by %s", quorum, wording.Count(len(approvers), "distinct approver"))
	}
	return approvers, quorum
}

// readApproverList reads the "approvers" of a route or of its escalation.
func (p *parser) readApproverList(values mapping, m *matcher) (approvers []string) {
	for _, entry := range p.scalars(values, "approvers") {
		approver := parsed(&p.reader, entry, "approvers", parseApprover)
		p.checkRecognisable(approver, entry.Line, "approvers")
		approvers = appendNew(approvers, approver)
	}
	line := values["approvers"].Line
	if m.steerable() {
		p.failf(line, "a route with approvers may not match on %s, since the agent could reword them to avoid it; use when", steerableKeys)
	}
	if !p.env.SignIn && !p.env.Offline {
		p.failf(line, "approvers need sign-in; %s", setSignIn)
	}
	if p.env.enables(gateSource) && m.covers(gateSource) && !p.env.GateOwnPage {
		p.failf(line, "approvers cannot be enforced on Gate's own page; set RELAY_GATE_REVIEW=relay, or match only another source")
	}
	return approvers
}

const steerableKeys = "preview, command or path"

// checkRouteOrder refuses a route that the agent could steer into, past a later one with approvers.
func (p *parser) checkRouteOrder(routes []route) {
	nextWithApprovers := map[Source]int{} // its line
	for _, r := range slices.Backward(routes) {
		for _, source := range p.sources {
			switch line := nextWithApprovers[source]; {
			case !r.match.covers(source):
			case r.namesApprovers():
				nextWithApprovers[source] = r.line
			case line > 0 && r.match.steerable():
				p.failf(r.line, "this route matches on %s, so the agent could use it to avoid the approvers of the route on line %d; move it below that route", steerableKeys, line)
			}
		}
	}
}

// checkDefaultApprovers checks RELAY_APPROVERS, which covers the routes that name nobody.
func (p *parser) checkDefaultApprovers(routes []route) {
	env := &p.env
	switch {
	case env.Offline || env.AnyoneWithLink:
	case len(env.Approvers) > 0:
		if !env.SignIn {
			p.failf(0, "RELAY_APPROVERS names people, which needs sign-in; %s", setSignIn)
		}
		for _, approver := range env.Approvers {
			p.checkRecognisable(approver, 0, "RELAY_APPROVERS")
		}
		// A reload that revokes the last key must not be refused for it.
		if env.Gate && !env.GateOwnPage && !env.Wardcell && !env.keys && !env.running {
			p.failf(0, "RELAY_APPROVERS cannot be enforced on Gate's own page; set RELAY_GATE_REVIEW=relay")
		}
	case env.GateOwnPage:
		p.failf(0, "RELAY_GATE_REVIEW=relay needs RELAY_APPROVERS: the people and groups who may decide, or %s", AnyoneWithLink)
	default:
		if i := slices.IndexFunc(routes, func(r route) bool { return r.namesApprovers() }); i >= 0 {
			p.failf(routes[i].line, "this route names approvers, so set RELAY_APPROVERS to say who decides everything else")
		}
	}
}
