// Package signin finds out who is visiting a review page. A Flow sends people to sign in
// with an OpenID Connect provider, Slack or Discord; a Proxy believes a header that an
// authenticating proxy sets. Neither decides who may approve: that is the route's job.
//
// No error from this package holds a secret. A Refusal is worded for the visitor, and
// every other error for the operator.
package signin

import (
	"errors"
	"net/mail"
	"net/url"
	"strings"

	"gaterelay/internal/approval"
	"gaterelay/internal/httpx"
	"gaterelay/internal/safetext"
)

var (
	// ErrSignedOut means that the visitor has no session, and can be sent to sign in.
	ErrSignedOut = errors.New("nobody is signed in")
	// ErrProvider means that the provider is down or set up wrongly. It says nothing of the visitor.
	ErrProvider = errors.New("the identity provider cannot be used")
)

// Refusal says why a visitor was not let in, in a sentence that is fit to show them.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Visitor is the person on a page, with anything that may keep them from being
// recognised as an approver.
type Visitor struct {
	// Person may lack the groups that no route names.
	approval.Person
	Caveats []Caveat
}

// Display is how the visitor's own page tells them which account they are using.
func (v Visitor) Display() string {
	switch {
	case v.Email != "" || v.Alias == "":
		return v.Name()
	case strings.HasPrefix(v.Subject, approval.OIDCPrefix):
		return v.Alias + " (unverified)"
	}
	return v.Alias + " (" + v.Name() + ")"
}

// maxIdentifier is the most bytes in a subject (OpenID Connect Core, 2), an address or an alias.
const maxIdentifier = 255

// isIdentifier reports whether a provider's text is fit to keep in a session and to show.
func isIdentifier(s string) bool {
	return s != "" && len(s) <= maxIdentifier && !safetext.Deceptive(s) && !strings.ContainsAny(s, "\n\t")
}

// normalEmail returns the one spelling under which a person is matched and counted.
func normalEmail(s string) (string, bool) {
	// These letters change case into ASCII ones, and so into someone else's address.
	const foldsToASCII = "\u212a\u017f\u0130\u0131"
	if !isIdentifier(s) || strings.ContainsAny(s, foldsToASCII) {
		return "", false
	}
	parsed, err := mail.ParseAddress(s)
	return strings.ToLower(s), err == nil && parsed.Address == s
}

// isSecureURL reports whether what is sent to a URL is safe from the network.
func isSecureURL(link string) bool {
	u, err := url.Parse(link)
	return err == nil && u.Host != "" && u.User == nil &&
		(u.Scheme == "https" || u.Scheme == "http" && httpx.IsLoopback(u.Hostname()))
}
