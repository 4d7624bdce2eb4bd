package idpfake

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// Discord is Discord's OAuth2, and the part of its API that tells of servers and members.
type Discord struct {
	*Server
	botToken string
	servers  map[string]string     // by channel
	members  map[[2]string]*Member // by server and user
}

// Member is a user's standing in a server.
type Member struct {
	Roles       []string
	Pending     bool // they have not accepted the server's rules
	Flags       int
	TimeoutEnds *time.Time // Discord keeps it after it has passed
}

// DiscordUser returns someone with a Discord account, who is in no server yet.
func DiscordUser(id, name string) Person {
	return Person{Subject: id, UserInfo: Claims{"username": name}}
}

// NewDiscord returns a fake whose API is under /api/. servers gives each channel's server.
func NewDiscord(t testing.TB, redirectURI, botToken string, servers map[string]string) *Discord {
	d := &Discord{Server: newServer(t, redirectURI), botToken: botToken, servers: servers, members: map[[2]string]*Member{}}
	d.routes.HandleFunc("GET /oauth2/authorize", d.authorize(func(query url.Values) string {
		if prompt := query.Get("prompt"); query.Get("scope") != "identify" || prompt != "none" && prompt != "consent" {
			t.Errorf("sign-in needs only the scope identify, and Discord has two prompts: %v", query)
		}
		return ""
	}))
	d.routes.HandleFunc("POST /api/oauth2/token", func(w http.ResponseWriter, r *http.Request) {
		d.checkUserAgent(r)
		_, accessToken, refusal := d.redeem(r)
		if refusal != "" {
			writeJSON(w, http.StatusBadRequest, Claims{"error": refusal})
		} else {
			writeJSON(w, http.StatusOK, Claims{"access_token": accessToken, "token_type": "Bearer", "scope": "identify"})
		}
	})
	d.routes.HandleFunc("GET /api/v10/users/@me", func(w http.ResponseWriter, r *http.Request) {
		if g, ok := d.bearer(r); ok {
			d.checkUserAgent(r)
			user := Claims{"id": g.Subject}
			maps.Copy(user, g.UserInfo)
			writeJSON(w, http.StatusOK, user)
		} else if d.isBot(w, r) {
			writeJSON(w, http.StatusOK, Claims{"id": ClientID, "username": "gate-relay", "bot": true})
		}
	})
	d.routes.HandleFunc("GET /api/v10/channels/{channel}", func(w http.ResponseWriter, r *http.Request) {
		switch server := d.servers[r.PathValue("channel")]; {
		case !d.isBot(w, r):
		case server == "":
			writeJSON(w, http.StatusNotFound, Claims{"code": 10003, "message": "Unknown Channel"})
		default:
			writeJSON(w, http.StatusOK, Claims{"id": r.PathValue("channel"), "type": 0, "guild_id": server})
		}
	})
	d.routes.HandleFunc("GET /api/v10/guilds/{server}/members/{user}", func(w http.ResponseWriter, r *http.Request) {
		switch member := d.members[[2]string{r.PathValue("server"), r.PathValue("user")}]; {
		case !d.isBot(w, r):
		case member == nil:
			writeJSON(w, http.StatusNotFound, Claims{"code": 10007, "message": "Unknown Member"})
		default:
			writeJSON(w, http.StatusOK, Claims{
				"user": Claims{"id": r.PathValue("user")}, "roles": append([]string{}, member.Roles...),
				"pending": member.Pending, "flags": member.Flags, "communication_disabled_until": member.TimeoutEnds,
			})
		}
	})
	return d
}

func (d *Discord) checkUserAgent(r *http.Request) {
	if !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
		d.t.Errorf("Discord may block the User-Agent %q", r.UserAgent())
	}
}

// isBot answers the request itself unless it comes from the bot.
func (d *Discord) isBot(w http.ResponseWriter, r *http.Request) bool {
	d.checkUserAgent(r)
	if r.Header.Get("Authorization") != "Bot "+d.botToken {
		writeJSON(w, http.StatusUnauthorized, Claims{"code": 0, "message": "401: Unauthorized"})
		return false
	}
	return true
}

// SetMember adds a user to a server or changes their standing; nil removes them.
func (d *Discord) SetMember(server, user string, m *Member) {
	d.locked(func() { d.members[[2]string{server, user}] = m })
}
