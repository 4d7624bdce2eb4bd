package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
)

const providerTimeout = 8 * time.Second

// client is the relay as a provider's OAuth client: the steps that all providers share.
type client struct {
	Config
	settings string // "RELAY_OIDC", "RELAY_SLACK" or "RELAY_DISCORD", for errors
}

func (c *client) oauth(endpoint oauth2.Endpoint, scopes ...string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret,
		Endpoint: endpoint, RedirectURL: c.PublicURL + CallbackPath, Scopes: scopes,
	}
}

// context makes the OAuth and OpenID Connect libraries use the relay's HTTP client.
func (c *client) context(ctx context.Context) context.Context { return oidc.ClientContext(ctx, c.HTTP) }

// errBadCode is the one failure of an exchange that is no fault in the settings.
var errBadCode = Refusal("This sign-in was already used, or took too long.")

// exchange trades a code for the person's tokens, which the caller uses once and drops.
func (c *client) exchange(ctx context.Context, endpoint oauth2.Endpoint, code string, options ...oauth2.AuthCodeOption) (*oauth2.Token, error) {
	styles := []oauth2.AuthStyle{endpoint.AuthStyle}
	if endpoint.AuthStyle == oauth2.AuthStyleAutoDetect {
		// The library would try both too, but report only the second answer, and so take
		// a bad code for a bad secret.
		styles = []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams}
	}
	var failure error
	for _, endpoint.AuthStyle = range styles {
		token, err := c.oauth(endpoint).Exchange(c.context(ctx), code, options...)
		if err == nil {
			return token, nil
		}
		failure = err
		answer, answered := errors.AsType[*oauth2.RetrieveError](err)
		if !answered {
			break
		}
		if answer.ErrorCode == "invalid_grant" || answer.ErrorCode == "invalid_code" { // the second is Slack's
			return nil, errBadCode
		}
	}
	return nil, c.providerError("redeeming a code", failure)
}

// checkCredentials offers a made-up code, to see whether the provider objects only to that.
func (c *client) checkCredentials(ctx context.Context, endpoint oauth2.Endpoint, options ...oauth2.AuthCodeOption) error {
	switch _, err := c.exchange(ctx, endpoint, "relay-doctor", options...); {
	case errors.Is(err, errBadCode):
		return nil
	case err == nil:
		return fmt.Errorf("%w: it accepted a made-up code", ErrProvider)
	default:
		return err
	}
}

// idToken returns the ID token among a person's tokens, once its signature, issuer,
// audience and expiry are right and it answers this attempt.
func (c *client) idToken(ctx context.Context, issuer *oidc.Provider, token *oauth2.Token, a attempt) (*oidc.IDToken, error) {
	raw, _ := token.Extra("id_token").(string)
	id, err := issuer.Verifier(&oidc.Config{ClientID: c.ClientID}).Verify(c.context(ctx), raw)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: its ID token does not verify; check both clocks, the issuer, the client id and that its keys can be fetched", ErrProvider)
	case id.Nonce != a.nonce:
		return nil, Refusal("The provider's answer belongs to another sign-in.")
	case !isIdentifier(id.Subject):
		return nil, fmt.Errorf("%w: its ID token has no usable subject", ErrProvider)
	}
	return id, nil
}

// providerError quotes no response body, which can echo a code or the client's secret.
func (c *client) providerError(doing string, err error) error {
	why := "its answer was an error, or unreadable"
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		why = fmt.Sprintf("it calls itself %.200q; set RELAY_OIDC_ISSUER to exactly that", mismatch.Discovered)
	} else if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		why = fmt.Sprintf("it answered %d (%s); if this lasts, check %[3]s_CLIENT_ID and %[3]s_CLIENT_SECRET",
			answer.Response.StatusCode, errorCode(answer.ErrorCode), c.settings)
	} else if errors.As(err, new(*url.Error)) {
		why = httpx.Describe(err)
	}
	return fmt.Errorf("%w: %s: %s", ErrProvider, doing, why)
}

var plainCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// errorCode passes on an OAuth or Slack error code, but no free text.
func errorCode(code string) string {
	if plainCode.MatchString(code) {
		return code
	}
	return "no reason given"
}

// named returns the distinct approvers that start with a prefix, without it and in order.
func (c *client) named(prefix string) (names []string) {
	for _, approver := range c.Approvers() {
		if name, ok := strings.CutPrefix(approver, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *client) namedGroups() []string { return c.named(approval.GroupPrefix) }
