package signin

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"gaterelay/internal/approval"
	"gaterelay/internal/seal"
)

const (
	sessionCookie = "relay_session"
	// sessionLife bounds how long someone removed at an OpenID Connect provider can still decide.
	sessionLife = time.Hour

	// A default nginx allows 4 KB for all the headers of a response, and 200 of Entra's group
	// ids take more than that however they are packed. So a session holds a short digest of
	// each group. The digests are keyed, so nobody can search for a name that collides.
	digestSize = 6
	maxGroups  = 250
)

// session is what the relay remembers of a sign-in. It holds no token from the provider.
type session struct {
	Started time.Time
	Subject string
	Email   string   `json:",omitzero"`
	Alias   string   `json:",omitzero"`
	Caveats []Caveat `json:",omitzero"`
	// GroupsFor is set if the session may lack some of the person's groups. It is a digest
	// of the groups that routes named at the sign-in, for which the session is complete.
	GroupsFor []byte `json:",omitzero"`
	// SameAgain means that asking for another account brought this one back.
	SameAgain bool `json:",omitzero"`

	groups []byte // their digests, end to end
}

// sessions keeps each session in a sealed cookie, so that it needs no storage and
// survives a restart or a takeover.
type sessions struct {
	cookies   cookies
	box       *seal.Box
	digestKey []byte
	scope     string // a session made for another relay, provider or client does not open
}

// start gives the browser a session for an account. named lists the groups that routes name.
func (s sessions) start(w http.ResponseWriter, a account, named []string, sameAgain bool) {
	made := session{Started: time.Now(), Subject: a.Subject, Email: a.Email, Alias: a.Alias, Caveats: a.Caveats, SameAgain: sameAgain}
	groups := a.Groups
	if len(groups) > maxGroups {
		groups = slices.DeleteFunc(slices.Clone(named), func(group string) bool { return !slices.Contains(a.Groups, group) })
	}
	if len(a.Groups) > maxGroups || a.groupsNotAsked {
		made.GroupsFor = s.digest(named...)
	}
	plain, _ := json.Marshal(made) // text that came from JSON always encodes
	plain = append(plain, '\n')
	for _, group := range groups[:min(len(groups), maxGroups)] {
		plain = append(plain, s.digest(group)...)
	}
	s.cookies.set(w, sessionCookie, sealText(s.box, plain, s.scope), sessionLife)
}

// get returns the request's session, if it has one that has not ended.
func (s sessions) get(r *http.Request) (session, bool) {
	plain, ok := openText(s.box, s.cookies.get(r, sessionCookie), s.scope)
	fields, groups, _ := bytes.Cut(plain, []byte("\n"))
	found := session{groups: groups}
	if !ok || json.Unmarshal(fields, &found) != nil || time.Since(found.Started) >= sessionLife {
		return session{}, false
	}
	return found, true
}

func (s sessions) end(w http.ResponseWriter) { s.cookies.remove(w, sessionCookie) }

// visitor returns the session's person, in those of the named groups that they belong to.
func (s sessions) visitor(found session, named []string) Visitor {
	v := Visitor{Person: approval.Person{Subject: found.Subject, Email: found.Email, Alias: found.Alias}, Caveats: found.Caveats}
	for _, group := range named {
		want := s.digest(group)
		for digest := range slices.Chunk(found.groups, digestSize) {
			if bytes.Equal(digest, want) {
				v.Groups = append(v.Groups, group)
				break
			}
		}
	}
	return v
}

// covers reports whether the session can say, of each named group, if the person is in it.
func (s sessions) covers(found session, named []string) bool {
	return found.GroupsFor == nil || bytes.Equal(found.GroupsFor, s.digest(named...))
}

func (s sessions) digest(groups ...string) []byte {
	return keyedHash(s.digestKey, strings.Join(groups, "\n"))[:digestSize]
}

func keyedHash(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
