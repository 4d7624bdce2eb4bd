package signin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"

	"gaterelay/internal/approval"

	slackgo "github.com/slack-go/slack"
	"golang.org/x/oauth2"
)

const (
	slackIssuer = "https://slack.com"
	// The claims that say where a member signed in.
	slackTeamClaim       = "https://slack.com/team_id"
	slackEnterpriseClaim = "https://slack.com/enterprise_id"
)

var slackMemberID = regexp.MustCompile(`^[UW][A-Z0-9]+$`)

// Bot is the chat app that is already installed, which is asked who its members are.
type Bot struct {
	Token  string
	APIURL string
}

// slackProvider is Sign in with Slack: OpenID Connect at fixed addresses, without PKCE,
// for which Slack has been seen to answer internal_error. Any Slack user can complete it,
// so the workspace is checked at sign-in, and the account and its groups at every page.
type slackProvider struct {
	*client
	issuer *oidc.Provider
	bot    *slackgo.Client

	// One for each of Slack's methods, since each has its own rate limit.
	workspace cache[*slackgo.AuthTestResponse]
	active    cache[bool]     // by member
	groups    cache[[]string] // each user group's members
}

// NewSlack returns a Flow that signs in the members of the bot's workspace. It makes no call.
func NewSlack(cfg Config, bot Bot) (*Flow, error) {
	f, err := newFlow(cfg, slackIssuer, "RELAY_SLACK")
	if err != nil {
		return nil, err
	}
	api := strings.TrimRight(bot.APIURL, "/")
	site := strings.TrimSuffix(api, "/api")
	addresses := oidc.ProviderConfig{
		IssuerURL: slackIssuer,
		AuthURL:   site + "/openid/connect/authorize",
		JWKSURL:   site + "/openid/connect/keys",
		TokenURL:  api + "/openid.connect.token",
	}
	f.provider = &slackProvider{
		client: f.client,
		issuer: addresses.NewProvider(f.client.context(context.Background())),
		bot:    slackgo.New(bot.Token, slackgo.OptionAPIURL(api+"/"), slackgo.OptionHTTPClient(f.client.HTTP)),
	}
	return f, nil
}

func (p *slackProvider) endpoint() oauth2.Endpoint {
	endpoint := p.issuer.Endpoint()
	endpoint.AuthStyle = oauth2.AuthStyleInParams
	return endpoint
}

func (p *slackProvider) authURL(ctx context.Context, a attempt) (string, error) {
	ours, err := p.botWorkspace(ctx)
	if err != nil {
		return "", err
	}
	// Without the team, a browser that is signed in to another workspace stops at an error page.
	team := oauth2.SetAuthURLParam("team", ours.TeamID)
	return p.oauth(p.endpoint(), oidc.ScopeOpenID, "email").AuthCodeURL(a.state, oidc.Nonce(a.nonce), team), nil
}

func (p *slackProvider) redeem(ctx context.Context, code string, a attempt) (account, error) {
	ours, err := p.botWorkspace(ctx)
	if err != nil {
		return account{}, err
	}
	token, err := p.exchange(ctx, p.endpoint(), code)
	if err != nil {
		return account{}, err
	}
	id, err := p.idToken(ctx, p.issuer, token, a)
	if err != nil {
		return account{}, err
	}
	if !slackMemberID.MatchString(id.Subject) {
		return account{}, fmt.Errorf("%w: its ID token's subject is not a member's id", ErrProvider)
	}
	var said claims
	_ = id.Claims(&said) // it verified, so it is a JSON object

	found := account{said: said.list("ID token")}
	found.Subject = approval.SlackPrefix + id.Subject
	email, usable := normalEmail(said.text("email"))
	switch {
	case usable && said.emailVerified():
		found.Email = email
	case usable:
		found.Alias, found.Caveats = email, []Caveat{UnverifiedEmail}
	default:
		found.Caveats = []Caveat{NoEmail}
	}

	team := said.text(slackTeamClaim)
	inOrganisation := ours.EnterpriseID != "" && (ours.EnterpriseID == team || ours.EnterpriseID == said.text(slackEnterpriseClaim))
	if team != ours.TeamID && !inOrganisation {
		return account{}, Refusal("You signed in as " + found.Display() + " in another Slack workspace. Choose the one where you saw the request.")
	}
	return found, nil
}

func (p *slackProvider) confirm(ctx context.Context, v *Visitor) error {
	member := strings.TrimPrefix(v.Subject, approval.SlackPrefix)
	groups := p.userGroups()
	members, failures := make([][]string, len(groups)), make([]error, len(groups))
	var lookups sync.WaitGroup
	for i, group := range groups {
		lookups.Go(func() { members[i], failures[i] = p.membersOf(ctx, group) })
	}
	active, err := p.isActive(ctx, member)
	lookups.Wait()
	switch {
	case err != nil:
		return err
	case !active:
		return Refusal("This account is no longer active in the Slack workspace.")
	}

	for i, group := range groups {
		if slices.Contains(members[i], member) {
			v.ChatGroups = append(v.ChatGroups, approval.SlackPrefix+group)
		}
	}
	// A group that cannot be read names nobody, and keeps nobody else from deciding.
	if errors.Join(failures...) != nil {
		v.Caveats = append(v.Caveats, GroupsUnchecked)
	}
	return nil
}

func (p *slackProvider) check(ctx context.Context) error {
	ours, err := p.botWorkspace(ctx)
	if err != nil {
		return err
	}
	_, err = p.isActive(ctx, ours.UserID)
	problems := []error{p.checkCredentials(ctx, p.endpoint()), err}
	for _, group := range p.userGroups() {
		_, err := p.membersOf(ctx, group)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// userGroups returns the ids of the user groups that routes name.
func (p *slackProvider) userGroups() []string {
	return slices.DeleteFunc(p.named(approval.SlackPrefix), slackMemberID.MatchString)
}

func (p *slackProvider) botWorkspace(ctx context.Context) (*slackgo.AuthTestResponse, error) {
	return p.workspace.get(ctx, "", func(ctx context.Context) (*slackgo.AuthTestResponse, error) {
		who, err := p.bot.AuthTestContext(ctx)
		if err != nil || who.TeamID == "" { // slack-go takes {} for a success
			return nil, p.slackError("asking Slack for the bot's workspace", err)
		}
		return who, nil
	})
}

func (p *slackProvider) isActive(ctx context.Context, member string) (bool, error) {
	return p.active.get(ctx, member, func(ctx context.Context) (bool, error) {
		user, err := p.bot.GetUserInfoContext(ctx, member)
		switch {
		case slackCode(err) == "user_not_found":
			return false, nil
		case err != nil || user.ID == "":
			return false, p.slackError("asking Slack whether a member is active, which takes the bot scope users:read", err)
		}
		return !user.Deleted && !user.IsStranger, nil
	})
}

func (p *slackProvider) membersOf(ctx context.Context, group string) ([]string, error) {
	return p.groups.get(ctx, group, func(ctx context.Context) ([]string, error) {
		ours, err := p.botWorkspace(ctx)
		if err != nil {
			return nil, err
		}
		// An organisation-wide token requires the team, and any other ignores it.
		members, err := p.bot.GetUserGroupMembersContext(ctx, group, slackgo.GetUserGroupMembersOptionTeamID(ours.TeamID))
		if err == nil {
			return members, nil
		}
		failure := p.slackError("asking Slack who is in "+group+", which takes the bot scope usergroups:read and a paid plan", err)
		if slackCode(err) != "" {
			// All groups share about 20 calls a minute, so a deleted one may cost no more than any other.
			return nil, lasting{error: failure, wait: membershipLife}
		}
		return nil, failure
	})
}

func (p *slackProvider) slackError(doing string, err error) error {
	if limit, ok := errors.AsType[*slackgo.RateLimitedError](err); ok {
		return lasting{error: fmt.Errorf("%w: %s: it answered ratelimited", ErrProvider, doing), wait: limit.RetryAfter, everyKey: true}
	}
	if code := slackCode(err); code != "" {
		return fmt.Errorf("%w: %s: it answered %s", ErrProvider, doing, errorCode(code))
	}
	return p.providerError(doing, err)
}

func slackCode(err error) string {
	answer, _ := errors.AsType[slackgo.SlackErrorResponse](err)
	return answer.Err
}
