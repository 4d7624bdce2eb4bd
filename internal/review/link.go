package review

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/review/signin"
)

// The pages link to each other by relative URLs, which hold under any proxy's prefix.
const inboxURL = "./"

// Link is a way onward from a page.
type Link struct{ Label, URL string }

// Issuer returns the function that makes each request's link, for relay.Config.IssueLink.
func Issuer(publicURL string) func(id string) (string, approval.TokenDigest) {
	return func(id string) (string, approval.TokenDigest) {
		token, digest := NewToken()
		return strings.TrimRight(publicURL, "/") + "/review/" + linkPath(id, token), digest
	}
}

// linkPath is what follows "/review/" in a request's link.
func linkPath(id, token string) string { return segment(id) + "?t=" + url.QueryEscape(token) }

// segment escapes an id for a path. PathEscape would leave characters that mean something in chat.
func segment(id string) string { return strings.ReplaceAll(url.QueryEscape(id), "+", "%20") }

// requestURL leads from another page to a request's. A named approver needs no token.
func requestURL(id, token string) string {
	// Only "?t=" tells a request whose id is "callback" from the end of a sign-in.
	if token == "" && "/review/"+id != signin.CallbackPath {
		return inboxURL + segment(id)
	}
	return inboxURL + linkPath(id, token)
}

func requestID(r *http.Request) string {
	id, _ := url.PathUnescape(mux.Vars(r)["id"]) // a malformed id is as unknown as an empty one
	return id
}

func withQuery(link, query string) string {
	if strings.Contains(link, "?") {
		return link + "&" + query
	}
	return link + "?" + query
}

func backTo(inbox string) Link { return Link{"Back to the inbox", inbox} }
