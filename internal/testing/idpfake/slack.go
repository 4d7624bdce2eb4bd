package idpfake

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// SlackTeam is the workspace that the fake's bot is installed in.
const SlackTeam = "T0HOME"

// groupCallsPerMinute is the limit of usergroups.users.list, for all groups together.
const groupCallsPerMinute = 20

// Slack is Sign in with Slack, and the part of the Web API that tells of members.
type Slack struct {
	*Server
	botToken    string
	enterprise  string
	deactivated []string
	groups      map[string][]string
	groupCalls  []time.Time // those of the last minute
}

// SlackMember returns someone who signs in to a workspace with a verified email.
func SlackMember(id, team, email string) Person {
	return Person{Subject: id, Token: Claims{"https://slack.com/team_id": team, "email": email, "email_verified": true}}
}

// NewSlack returns a fake whose API is under /api/. Every member is active until deactivated.
func NewSlack(t testing.TB, redirectURI, botToken string) *Slack {
	s := &Slack{Server: newServer(t, redirectURI), botToken: botToken, groups: map[string][]string{}}
	s.routes.HandleFunc("GET /openid/connect/keys", serveKeys)
	s.routes.HandleFunc("GET /openid/connect/authorize", s.authorize(func(query url.Values) string {
		if query.Get("scope") != "openid email" || query.Get("nonce") == "" || query.Has("code_challenge") {
			t.Errorf("Slack takes the scopes openid and email, a nonce and no PKCE: %v", query)
		}
		if query.Get("team") != SlackTeam { // the browser may be signed in to another workspace
			return "invalid_team_for_non_distributed_app"
		}
		return ""
	}))
	s.routes.HandleFunc("POST /api/openid.connect.token", func(w http.ResponseWriter, r *http.Request) {
		g, accessToken, refusal := s.redeem(r)
		if refusal != "" {
			writeSlack(w, Claims{"error": cmp.Or(map[string]string{"invalid_grant": "invalid_code", "invalid_client": "bad_client_secret"}[refusal], refusal)})
			return
		}
		writeSlack(w, Claims{"access_token": accessToken, "token_type": "Bearer", "id_token": idToken("https://slack.com", g)})
	})
	s.botMethod("auth.test", func(*http.Request) Claims {
		return Claims{"user": "gate-relay", "user_id": "U0BOT", "team": "Example", "team_id": SlackTeam, "enterprise_id": s.enterprise}
	})
	s.botMethod("users.info", func(r *http.Request) Claims {
		id := r.FormValue("user")
		return Claims{"user": Claims{"id": id, "deleted": slices.Contains(s.deactivated, id)}}
	})
	s.botMethod("usergroups.users.list", func(r *http.Request) Claims {
		if r.FormValue("team_id") != SlackTeam { // as for an organisation-wide token
			return Claims{"error": "missing_argument"}
		}
		s.groupCalls = append(slices.DeleteFunc(s.groupCalls, func(at time.Time) bool { return time.Since(at) >= time.Minute }), time.Now())
		if len(s.groupCalls) > groupCallsPerMinute {
			return Claims{"error": "ratelimited"}
		}
		if members, ok := s.groups[r.FormValue("usergroup")]; ok {
			return Claims{"users": members}
		}
		return Claims{"error": "no_such_subteam"}
	})
	return s
}

func (s *Slack) botMethod(name string, answer func(*http.Request) Claims) {
	s.routes.HandleFunc("/api/"+name, func(w http.ResponseWriter, r *http.Request) {
		if cmp.Or(r.PostFormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) != s.botToken {
			writeSlack(w, Claims{"error": "invalid_auth"})
			return
		}
		writeSlack(w, answer(r))
	})
}

// writeSlack answers 200 with any error but a rate limit, as Slack does.
func writeSlack(w http.ResponseWriter, body Claims) {
	body["ok"] = body["error"] == nil
	status := http.StatusOK
	if body["error"] == "ratelimited" {
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", "30")
	}
	writeJSON(w, status, body)
}

// SetGroup makes a user group, or replaces its members.
func (s *Slack) SetGroup(id string, members ...string) { s.locked(func() { s.groups[id] = members }) }

// Deactivate ends a member's account.
func (s *Slack) Deactivate(id string) { s.locked(func() { s.deactivated = append(s.deactivated, id) }) }

// JoinGrid makes the workspace part of an Enterprise Grid organisation.
func (s *Slack) JoinGrid(enterprise string) { s.locked(func() { s.enterprise = enterprise }) }
