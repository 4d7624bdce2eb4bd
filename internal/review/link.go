package review

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"gaterelay/internal/approval"
	"gaterelay/internal/review/signin"
)

// The pages link to each other by relative URLs, which hold under any proxy's prefix.
const (
	inboxURL    = "./"
	recentQuery = "?view=recent"
)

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

// inboxQuery is the query, with its "?", of the view of the inbox that r is for.
func inboxQuery(r *http.Request) string {
	query := r.URL.Query()
	if query.Get("view") == "recent" {
		return recentQuery
	}
	return filterQuery(query.Get("agent"), query.Get("run"))
}

// filterQuery is the query, with its "?", of the inbox for one agent or run. It is empty for no filter.
func filterQuery(agent, run string) string {
	query := url.Values{}
	if agent != "" {
		query.Set("agent", agent)
	}
	if run != "" {
		query.Set("run", run)
	}
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

// filterURL leads to the inbox for one agent or run. It is empty if there is nothing to
// filter by, or if the names are too long for a URL.
func filterURL(agent, run string) string {
	query := filterQuery(agent, run)
	if query == "" || len(query) > maxReturnPath {
		return ""
	}
	return inboxURL + query
}

// filterLink shows a name of the agent's, and leads to the inbox for that agent or run.
func filterLink(agent, run string) Link {
	return Link{shortName(cmp.Or(run, agent)), filterURL(agent, run)}
}
