package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"gaterelay/internal/approval"
)

// standardGroups is the usual name of both the claim and the scope.
const standardGroups = "groups"

// OIDC names an OpenID Connect provider, and says how to read what it sends.
type OIDC struct {
	Issuer string
	// Scopes, if set, are asked for in place of those that the relay would choose.
	// "openid" is always among them.
	Scopes      []string
	GroupsClaim string // "groups" if empty
	// TrustEmails takes every email claim as verified. It is refused for an issuer that anyone can join.
	TrustEmails bool
}

// oidcProvider signs in with PKCE, state and nonce. It learns of a person only at their
// sign-in, so confirm has nothing to add.
type oidcProvider struct {
	*client
	OIDC
	discovered atomic.Pointer[discovery]
}

// discovery is the provider's published configuration.
type discovery struct {
	*oidc.Provider `json:"-"`
	Keys           string   `json:"jwks_uri"`
	Scopes         []string `json:"scopes_supported"`
	Prompts        []string `json:"prompt_values_supported"`
}

// NewOIDC returns a Flow for an OpenID Connect provider. It makes no call, so the relay
// starts even while the provider is down.
func NewOIDC(cfg Config, settings OIDC) (*Flow, error) {
	f, err := newFlow(cfg, settings.Issuer, "RELAY_OIDC")
	if !isSecureURL(settings.Issuer) {
		err = errors.Join(err, errors.New("RELAY_OIDC_ISSUER must be an https URL, or http on loopback"))
	}
	if settings.TrustEmails && AnyoneCanJoin(settings.Issuer) {
		err = errors.Join(err, errors.New("RELAY_OIDC_TRUST_EMAILS cannot be used with an issuer that anyone can join"))
	}
	if err != nil {
		return nil, err
	}
	settings.GroupsClaim = cmp.Or(settings.GroupsClaim, standardGroups)
	// A session must not outlive the settings under which its email and groups were read.
	f.sessions.scope += fmt.Sprintf(" %t %s", settings.TrustEmails, settings.GroupsClaim)
	f.provider = &oidcProvider{client: f.client, OIDC: settings}
	return f, nil
}

// discover keeps the first configuration that it reads and finds safe.
func (p *oidcProvider) discover(ctx context.Context) (*discovery, error) {
	if d := p.discovered.Load(); d != nil {
		return d, nil
	}
	found, err := oidc.NewProvider(p.context(ctx), p.Issuer)
	if err != nil {
		return nil, p.providerError("reading /.well-known/openid-configuration under RELAY_OIDC_ISSUER", err)
	}
	d, endpoint := &discovery{Provider: found}, found.Endpoint()
	err = found.Claims(d)
	if err != nil || !isSecureURL(endpoint.AuthURL) || !isSecureURL(endpoint.TokenURL) || !isSecureURL(d.Keys) {
		return nil, fmt.Errorf("%w: its configuration must give https endpoints for authorisation, tokens and keys", ErrProvider)
	}
	p.discovered.Store(d)
	return d, nil
}

func (p *oidcProvider) authURL(ctx context.Context, a attempt) (string, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier)}
	switch hasChooser := d.Prompts == nil || slices.Contains(d.Prompts, "select_account"); {
	case a.Prompt == AnotherAccount && hasChooser:
		options = append(options, oauth2.SetAuthURLParam("prompt", "select_account"))
	case a.Prompt != AnyAccount:
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return p.oauth(d.Endpoint(), p.scopes(d)...).AuthCodeURL(a.state, options...), nil
}

// scopes asks for as little as will do: a provider may fail the whole sign-in over a
// scope that it does not know, or has not given this client.
func (p *oidcProvider) scopes(d *discovery) []string {
	scopes := []string{oidc.ScopeOpenID}
	if len(p.Scopes) > 0 {
		return append(scopes, slices.DeleteFunc(slices.Clone(p.Scopes), func(s string) bool { return s == oidc.ScopeOpenID })...)
	}
	scopes = append(scopes, "email")
	if isEntra(p.Issuer) {
		scopes = append(scopes, "profile") // for preferred_username: an account without a mailbox has no email
	}
	if p.GroupsClaim == standardGroups && slices.Contains(d.Scopes, standardGroups) && len(p.namedGroups()) > 0 {
		scopes = append(scopes, standardGroups)
	}
	return scopes
}

func (p *oidcProvider) redeem(ctx context.Context, code string, a attempt) (account, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return account{}, err
	}
	token, err := p.exchange(ctx, d.Endpoint(), code, oauth2.VerifierOption(a.verifier))
	if err != nil {
		return account{}, err
	}
	id, err := p.idToken(ctx, d.Provider, token, a)
	if err != nil {
		return account{}, err
	}
	var inToken, inUserInfo claims
	_ = id.Claims(&inToken) // it verified, so it is a JSON object

	// In the code flow a provider may keep claims for UserInfo (OpenID Connect Core, 5.4).
	wantGroups := len(p.namedGroups()) > 0
	lacksEmail := inToken.text("email") == "" || !inToken.saysIfVerified() && !p.TrustEmails
	lacksGroups := wantGroups && !inToken.has(p.GroupsClaim) && !inToken.hasOverage(p.GroupsClaim)
	var unread error
	if (lacksEmail || lacksGroups) && isSecureURL(d.UserInfoEndpoint()) {
		inUserInfo, unread = p.userInfo(ctx, d, token, id.Subject)
	}
	// Groups that are missing only take power away. A missing email could let one person count twice.
	if unread != nil && lacksEmail {
		return account{}, unread
	}

	found := account{said: append(inToken.list("ID token"), inUserInfo.list("UserInfo")...)}
	found.Subject = approval.OIDCPrefix + id.Subject
	if lacksEmail && inUserInfo.text("email") != "" {
		p.readEmail(&found, inUserInfo, inToken)
	} else {
		p.readEmail(&found, inToken, inUserInfo)
	}
	if unread != nil {
		found.Caveats = append(found.Caveats, UnreadableGroups)
	} else {
		p.readGroups(&found, inToken, inUserInfo, wantGroups)
	}
	return found, nil
}

func (p *oidcProvider) userInfo(ctx context.Context, d *discovery, token *oauth2.Token, subject string) (claims, error) {
	info, err := d.UserInfo(p.context(ctx), oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, p.providerError("reading UserInfo", err)
	}
	if info.Subject != subject {
		return nil, fmt.Errorf("%w: its UserInfo describes someone else", ErrProvider)
	}
	var found claims
	_ = info.Claims(&found) // it has a subject, so it is a JSON object
	return found, nil
}

// readEmail takes the address and its proof from one source, so that neither vouches for
// the other's address. The other source can give only an alias.
func (p *oidcProvider) readEmail(found *account, source, other claims) {
	email, usable := normalEmail(source.text("email"))
	switch {
	case !usable:
		found.Caveats = append(found.Caveats, NoEmail)
	case !source.emailVerified() && !p.TrustEmails:
		found.Caveats = append(found.Caveats, UnverifiedEmail)
	case isPersonalGoogle(p.Issuer, email, source.text("hd")):
		found.Caveats = append(found.Caveats, PersonalGoogle)
	default:
		found.Email = email
		return
	}
	aliases := []string{source.text("email"), source.text("preferred_username"), other.text("preferred_username")}
	if i := slices.IndexFunc(aliases, isIdentifier); i >= 0 {
		found.Alias = aliases[i]
	}
}

func (p *oidcProvider) readGroups(found *account, inToken, inUserInfo claims, wanted bool) {
	source := inToken
	if !source.has(p.GroupsClaim) {
		source = inUserInfo
	}
	var caveat Caveat
	switch groups, readable := source.names(p.GroupsClaim); {
	case readable:
		found.Groups = groups
		return
	case source.has(p.GroupsClaim):
		caveat = UnreadableGroups
	case inToken.hasOverage(p.GroupsClaim):
		caveat = GroupOverage
	default:
		caveat = NoGroups
	}
	found.groupsNotAsked = !wanted
	if wanted {
		found.Caveats = append(found.Caveats, caveat)
	}
}

func (p *oidcProvider) confirm(context.Context, *Visitor) error { return nil }

func (p *oidcProvider) check(ctx context.Context) error {
	d, err := p.discover(ctx)
	if err != nil {
		return err
	}
	return p.checkCredentials(ctx, d.Endpoint(), oauth2.VerifierOption(oauth2.GenerateVerifier()))
}
