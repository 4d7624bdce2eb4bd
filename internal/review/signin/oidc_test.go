package signin_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/chatfake"
	"gaterelay/internal/testing/idpfake"
)

const (
	entra  = "https://login.microsoftonline.com/3f1c2a9e-0000-4000-8000-000000000001/v2.0"
	google = "https://accounts.google.com"

	unverifiedAna = "unverified ana(at)example.com (oidc:1)"
)

// guids returns n group ids like Entra's, which do not compress.
func guids(n int) (ids []string) {
	for i := range n {
		b := sha256.Sum256(fmt.Append(nil, i))
		ids = append(ids, fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16]))
	}
	return ids
}

func TestEachProvidersShape(t *testing.T) {
	dba, withGroupsScope := []string{"dba"}, idpfake.Shape{Scopes: []string{"groups"}}
	for name, tc := range map[string]struct {
		shape           idpfake.Shape
		settings        signin.OIDC
		group           string // the one that a route names, if any
		token, userInfo claims

		wantName, wantScope string
		wantInGroup         bool
		wantCaveats         []signin.Caveat
	}{
		"Entra with 200 groups": {
			shape: idpfake.Shape{Issuer: entra}, group: guids(200)[199], token: claims{"email": ana, "groups": guids(200)}, userInfo: claims{"email": ana},
			wantName: unverifiedAna, wantScope: "openid email profile", wantInGroup: true, wantCaveats: []signin.Caveat{signin.UnverifiedEmail},
		},
		"Entra with xms_edov": {
			shape: idpfake.Shape{Issuer: entra}, token: claims{"email": ana, "xms_edov": true, "groups": guids(200)},
			wantName: ana, wantScope: "openid email profile",
		},
		"Entra with an unverified domain": {
			shape: idpfake.Shape{Issuer: entra}, token: claims{"email": ana, "xms_edov": false},
			wantName: unverifiedAna, wantScope: "openid email profile", wantCaveats: []signin.Caveat{signin.UnverifiedEmail},
		},
		"Entra with an overage": {
			shape: idpfake.Shape{Issuer: entra}, group: "dba",
			token:    claims{"email": ana, "xms_edov": "1", "_claim_names": claims{"groups": "src1"}, "_claim_sources": claims{"src1": claims{"endpoint": "https://graph.example.com"}}},
			wantName: ana, wantScope: "openid email profile", wantCaveats: []signin.Caveat{signin.GroupOverage},
		},
		"Entra with roles, and no mailbox": {
			shape: idpfake.Shape{Issuer: entra}, settings: signin.OIDC{GroupsClaim: "roles", TrustEmails: true}, group: "dba",
			token:    claims{"preferred_username": ana, "roles": dba},
			wantName: unverifiedAna, wantScope: "openid email profile", wantInGroup: true, wantCaveats: []signin.Caveat{signin.NoEmail},
		},
		"Okta's thin token": {
			shape: withGroupsScope, group: "dba", userInfo: claims{"email": ana, "email_verified": true, "groups": dba},
			wantName: ana, wantScope: "openid email groups", wantInGroup: true,
		},
		"Okta's directory user, trusted": {
			shape: withGroupsScope, settings: signin.OIDC{TrustEmails: true}, userInfo: claims{"email": ana, "email_verified": false},
			wantName: ana, wantScope: "openid email",
		},
		"Cognito": {
			settings: signin.OIDC{GroupsClaim: "cognito:groups"}, group: "dba", token: claims{"email": ana, "email_verified": "true", "cognito:groups": dba},
			wantName: ana, wantScope: "openid email", wantInGroup: true,
		},
		"Cognito's federated user": {
			token:    claims{"email": ana, "email_verified": "false"},
			wantName: unverifiedAna, wantScope: "openid email", wantCaveats: []signin.Caveat{signin.UnverifiedEmail},
		},
		"GitLab": {
			group: "acme/dba", token: claims{"email": ana, "email_verified": true, "groups_direct": []string{"acme"}},
			userInfo: claims{"email": "public@example.com", "email_verified": true, "groups": []string{"acme", "acme/dba"}},
			wantName: ana, wantScope: "openid email", wantInGroup: true,
		},
		"Auth0 with a namespaced claim": {
			shape: withGroupsScope, settings: signin.OIDC{GroupsClaim: "https://example.com/groups"}, group: "dba",
			token:    claims{"email": ana, "email_verified": true, "https://example.com/groups": "dba"},
			wantName: ana, wantScope: "openid email", wantInGroup: true,
		},
		"Auth0 without one": {
			group: "dba", token: claims{"email": ana, "email_verified": true},
			wantName: ana, wantScope: "openid email", wantCaveats: []signin.Caveat{signin.NoGroups},
		},
		"Keycloak with a realm scope that the client lacks, and no group named": {
			shape: idpfake.Shape{Discovery: claims{"scopes_supported": []string{"openid", "email", "groups"}}}, token: verifiedAna.Token,
			wantName: ana, wantScope: "openid email",
		},
		"Keycloak with paths, and its scopes set": {
			shape:    idpfake.Shape{Discovery: claims{"scopes_supported": []string{"openid", "email", "groups"}}},
			settings: signin.OIDC{Scopes: []string{"email", "profile"}}, group: "/oncall",
			token:    claims{"email": ana, "email_verified": false, "groups": []string{"/oncall"}},
			wantName: unverifiedAna, wantScope: "openid email profile", wantInGroup: true, wantCaveats: []signin.Caveat{signin.UnverifiedEmail},
		},
		"Google Workspace": {
			shape: idpfake.Shape{Issuer: google}, token: claims{"email": ana, "email_verified": true, "hd": "example.com"},
			wantName: ana, wantScope: "openid email",
		},
		"Gmail": {
			shape: idpfake.Shape{Issuer: google}, token: claims{"email": "example@gmail.com", "email_verified": true},
			wantName: "example@gmail.com", wantScope: "openid email",
		},
		"a personal Google account with a company's address": {
			shape: idpfake.Shape{Issuer: google}, token: claims{"email": ana, "email_verified": true},
			wantName: unverifiedAna, wantScope: "openid email", wantCaveats: []signin.Caveat{signin.PersonalGoogle},
		},
		"groups that are not names": {
			group: "dba", token: claims{"email": ana, "email_verified": true, "groups": []claims{{"name": "dba"}}},
			wantName: ana, wantScope: "openid email", wantCaveats: []signin.Caveat{signin.UnreadableGroups},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := withOIDC(t, tc.shape, tc.settings, ana)
			if tc.group != "" {
				b.approvers = append(b.approvers, "group:"+tc.group, "group:another")
			}
			v := b.mustSignIn(idpfake.Person{Subject: "1", Token: tc.token, UserInfo: tc.userInfo})
			var wantGroups []string
			if tc.wantInGroup {
				wantGroups = []string{tc.group}
			}
			if v.Subject != "oidc:1" || v.Name() != tc.wantName || !cmp.Equal(v.Groups, wantGroups) || !cmp.Equal(v.Caveats, tc.wantCaveats) {
				t.Errorf("got %+v, named %s", v, v.Name())
			}
			if got := b.idp.Asked("scope"); got != tc.wantScope {
				t.Errorf("asked for %q", got)
			}
		})
	}
}

func TestWhatIsNotAVerifiedEmail(t *testing.T) {
	vouched := func(email string) claims { return claims{"email": email, "email_verified": true} }
	for name, p := range map[string]idpfake.Person{
		"the token vouches, and UserInfo has the address": {Token: claims{"email_verified": true}, UserInfo: claims{"email": ana}},
		"UserInfo vouches, and the token has the address": {Token: claims{"email": ana}, UserInfo: claims{"email_verified": true}},
		"UserInfo contradicts the token":                  {Token: claims{"email": ana, "email_verified": false}, UserInfo: vouched(ana)},
		"a claim in other letters":                        {Token: claims{"email": ana, "Email_Verified": true}},
		"a user name":                                     {Token: claims{"preferred_username": ana, "email_verified": true}},
		"a Kelvin sign":                                   {Token: vouched("\u212aim@example.com")},
		"a hidden character":                              {Token: vouched("a\u200bna@example.com")},
		"a display name":                                  {Token: vouched("Ben <ana@example.com>")},
		"too long":                                        {Token: vouched(strings.Repeat("a", 5000) + "@example.com")},
	} {
		p.Subject = "1"
		if v := plainOIDC(t, "group:dba").mustSignIn(p); v.Email != "" || strings.Contains(v.Name(), "@") {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestAnswersThatSignNobodyIn(t *testing.T) {
	for _, tc := range []struct {
		want string
		p    idpfake.Person
	}{
		{"does not verify", idpfake.Person{Subject: "1", Token: claims{idpfake.Forged: true}}},
		{"does not verify", idpfake.Person{Subject: "1", Token: claims{"aud": "another client"}}},
		{"does not verify", idpfake.Person{Subject: "1", Token: claims{"iss": "https://another.example.com"}}},
		{"does not verify", idpfake.Person{Subject: "1", Token: claims{"exp": time.Now().Unix() - 60}}},
		{"another sign-in", idpfake.Person{Subject: "1", Token: claims{"nonce": "another"}}},
		{"no usable subject", idpfake.Person{}},
		{"no usable subject", idpfake.Person{Subject: strings.Repeat("1", 256)}},
		{"someone else", idpfake.Person{Subject: "1", UserInfo: claims{"sub": "2", "email": ana, "email_verified": true}}},
	} {
		b := plainOIDC(t)
		_, err := b.signIn(tc.p)
		wantError(t, err, tc.want)
		if !b.signedOut() {
			t.Errorf("%+v has a session", tc.p)
		}
	}
}

func TestNothingIsSentInTheClear(t *testing.T) {
	for _, endpoint := range []string{"authorization_endpoint", "token_endpoint", "jwks_uri"} {
		b := withOIDC(t, idpfake.Shape{Discovery: claims{endpoint: "http://login.example.com/plain"}}, signin.OIDC{})
		wantError(t, b.flow.Check(t.Context()), "https endpoints")
	}
	b := withOIDC(t, idpfake.Shape{Discovery: claims{"userinfo_endpoint": "http://login.example.com/userinfo"}}, signin.OIDC{})
	b.mustSignIn(idpfake.Person{Subject: "1"})
	if b.idp.Calls("/userinfo") > 0 {
		t.Error("the access token went over plain http")
	}
}

func TestUserInfoIsDown(t *testing.T) {
	b := plainOIDC(t, "group:dba")
	b.idp.Fail("/userinfo", http.StatusBadGateway, "hush")
	_, err := b.signIn(idpfake.Person{Subject: "1", Token: claims{"groups": "dba"}})
	wantError(t, err, "reading UserInfo")
	if strings.Contains(fmt.Sprint(err), "hush") {
		t.Errorf("the error quotes the answer: %v", err)
	}
	if v := b.mustSignIn(verifiedAna); v.Email != ana || !cmp.Equal(v.Caveats, []signin.Caveat{signin.UnreadableGroups}) {
		t.Errorf("someone whose token has their email got %+v", v)
	}
}

func TestGroupsFollowAReload(t *testing.T) {
	for _, tc := range []struct {
		name            string
		token, userInfo claims
		before          []string
		signsInAgain    bool
	}{
		{"all are in the session", claims{"groups": guids(200)}, nil, nil, false},
		{"too many for the session", claims{"groups": guids(5000)}, nil, []string{"group:" + guids(5000)[4999]}, true},
		{"none were asked for", nil, claims{"groups": guids(200)}, nil, true},
	} {
		b := withOIDC(t, idpfake.Shape{Scopes: []string{"groups"}}, signin.OIDC{}, tc.before...)
		p := idpfake.Person{Subject: "1", Token: tc.token, UserInfo: tc.userInfo}
		if v := b.mustSignIn(p); len(v.Groups) != len(tc.before) {
			t.Errorf("%s: at first in %q", tc.name, v.Groups)
		}
		added := guids(200)[150]
		b.approvers = []string{"group:" + added}
		v, err := b.who()
		if _, postErr := b.flow.Identify(b.request(http.MethodPost, publicURL)); (err != nil) != tc.signsInAgain || postErr != nil {
			t.Errorf("%s: a page got %v, and a decision %v", tc.name, err, postErr)
		}
		if err != nil {
			v = b.mustSignIn(p)
		}
		if !cmp.Equal(v.Groups, []string{added}) {
			t.Errorf("%s: in the end in %q", tc.name, v.Groups)
		}
	}
}

func TestTheLargestSessionFitsAProxysBuffer(t *testing.T) {
	groups := guids(250)
	b := plainOIDC(t, "group:"+groups[249])
	long := idpfake.Person{Subject: strings.Repeat("s", 255), Token: claims{"email": strings.Repeat("a", 243) + "@example.com", "groups": groups}}
	if v := b.mustSignIn(long); len(v.Groups) != 1 { // the browser checks each cookie's size
		t.Errorf("in %q", v.Groups)
	}
}

func TestEmailsAreNotTrustedWhereAnyoneCanJoin(t *testing.T) {
	for link, public := range map[string]bool{
		google: true, "https://Accounts.Google.com.:443/": true, "https://gitlab.com": true, "https://slack.com": true,
		"https://login.microsoftonline.com/common/v2.0":                               true,
		"https://login.microsoftonline.com/Organizations/v2.0":                        true,
		"https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0": true,
		"https://example.b2clogin.com/tenant/v2.0/":                                   true,
		entra: false, "https://example.okta.com": false, "https://gitlab.example.com": false, "https://login.example.com/common": false,
	} {
		if _, err := signin.NewOIDC(plainOIDC(t).cfg, signin.OIDC{Issuer: link, TrustEmails: true}); (err != nil) != public {
			t.Errorf("%s: %v", link, err)
		}
	}
}

func TestARefusedScopeNamesTheSetting(t *testing.T) {
	b := withOIDC(t, idpfake.Shape{Discovery: claims{"scopes_supported": []string{"openid", "groups"}}}, signin.OIDC{}, "group:dba")
	_, err := b.signIn(verifiedAna)
	wantError(t, err, "RELAY_OIDC_SCOPES")
}

func TestProviderOutagePasses(t *testing.T) {
	b := plainOIDC(t)
	b.idp.Fail("/", http.StatusServiceUnavailable, "")
	if _, err := b.flow.Begin(httptest.NewRecorder(), b.request(http.MethodGet, publicURL), "a link", signin.AnyAccount); !errors.Is(err, signin.ErrProvider) {
		t.Errorf("during the outage: %v", err)
	}
	b.idp.Fail("/", 0, "")
	b.mustSignIn(verifiedAna)
}

func TestCheck(t *testing.T) {
	b := plainOIDC(t)
	if err := b.flow.Check(t.Context()); err != nil {
		t.Error(err)
	}
	b.cfg.ClientSecret = "hush"
	b.use(signin.NewOIDC(b.cfg, signin.OIDC{Issuer: issuer}))
	err := b.flow.Check(t.Context())
	wantError(t, err, "invalid_client")
	if strings.Contains(fmt.Sprint(err), "hush") {
		t.Errorf("the error holds the secret: %v", err)
	}
	b.idp.Fail("/token", http.StatusOK, `{"access_token":"for-anyone"}`)
	wantError(t, b.flow.Check(t.Context()), "accepted a made-up code")
	b.use(signin.NewOIDC(b.cfg, signin.OIDC{Issuer: issuer + "/"}))
	wantError(t, b.flow.Check(t.Context()), `"`+issuer+`"; set RELAY_OIDC_ISSUER to exactly that`)
}

// BenchmarkIdentify is what sign-in adds to each page, for someone in as many groups as routes name.
func BenchmarkIdentify(b *testing.B) {
	for _, n := range []int{2, 200} {
		b.Run(fmt.Sprint(n, " groups"), func(b *testing.B) {
			visitor := plainOIDC(b)
			for _, group := range guids(n) {
				visitor.approvers = append(visitor.approvers, "group:"+group)
			}
			visitor.mustSignIn(idpfake.Person{Subject: "1", Token: claims{"groups": guids(n)}})
			page := visitor.request(http.MethodGet, publicURL)
			for b.Loop() {
				if v, err := visitor.flow.Identify(page); len(v.Groups) != n {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestTheClientSecretFollowsNoRedirect(t *testing.T) {
	b := plainOIDC(t)
	routes := http.NewServeMux()
	routes.Handle("/", b.idp)
	routes.Handle("/token", http.RedirectHandler("https://other.example.com/collect", http.StatusTemporaryRedirect))
	b.cfg.HTTP = &http.Client{Transport: chatfake.Client(routes).Transport} // one that would follow
	b.use(signin.NewOIDC(b.cfg, signin.OIDC{Issuer: issuer}))
	wantError(t, b.flow.Check(t.Context()), "307")
	if b.idp.Calls("/collect") > 0 {
		t.Error("the redirect was followed")
	}
}
