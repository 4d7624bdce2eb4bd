package signin_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/idpfake"
)

func TestFiftyTabsSignInAcrossARestart(t *testing.T) {
	b := plainOIDC(t)
	// The first 25 open at one moment, before any has a cookie; the rest one after another.
	var callbacks []string
	var answers []*httptest.ResponseRecorder
	for tab := range 25 {
		w := httptest.NewRecorder()
		to, _ := b.flow.Begin(w, b.request(http.MethodGet, publicURL), fmt.Sprint("tab-", tab), signin.AnyAccount)
		callbacks, answers = append(callbacks, b.consent(verifiedAna, to)), append(answers, w)
	}
	for _, w := range answers {
		b.keep(w)
	}
	for tab := 25; tab < 50; tab++ {
		callbacks = append(callbacks, b.consent(verifiedAna, b.begin(fmt.Sprint("tab-", tab), signin.AnyAccount)))
	}
	if size := len(b.request(http.MethodGet, publicURL).Header.Get("Cookie")); size > 1500 {
		t.Errorf("the cookies take %d bytes", size)
	}

	b.use(signin.NewOIDC(b.cfg, signin.OIDC{Issuer: issuer}))
	for tab, callback := range callbacks {
		if got, err := b.finish(callback); got != fmt.Sprint("tab-", tab) || err != nil {
			t.Errorf("tab %d came back to %q, %v", tab, got, err)
		}
	}
	if got, err := b.who(); got.Email != ana || b.idp.Heard("tab-") {
		t.Errorf("signed in as %+v, %v; or the provider learned where to", got, err)
	}
}

func TestASignInFinishesOnlyInTheBrowserThatBeganIt(t *testing.T) {
	b := plainOIDC(t)
	callback := b.consent(verifiedAna, b.begin("a secret link", signin.AnyAccount))
	fresh, begun, signedIn := b.another(), b.another(), b.another()
	begun.begin("its own link", signin.AnyAccount)
	for _, other := range []*browser{fresh, begun} {
		if to, err := other.finish(callback); to != "" || !errors.Is(err, signin.ErrOtherBrowser) || !other.signedOut() {
			t.Errorf("another browser got %q, %v", to, err)
		}
	}
	signedIn.mustSignIn(idpfake.Person{Subject: "2"})
	to, err := signedIn.finish(callback)
	if got, _ := signedIn.who(); to != "" || err != nil || got.Subject != "oidc:2" {
		t.Errorf("a signed-in browser got %q, %v, and became %s", to, err, got.Subject)
	}
	if to, err := b.finish(callback); to != "a secret link" || err != nil {
		t.Errorf("its own browser got %q, %v", to, err)
	}
}

func TestACodeWorksOnlyForItsOwnAttempt(t *testing.T) {
	b := plainOIDC(t)
	stolen, _ := url.Parse(b.consent(verifiedAna, b.begin("a link", signin.AnyAccount)))
	thief := b.another()
	own, _ := url.Parse(thief.begin("a link", signin.AnyAccount))
	_, err := thief.finish(redirectURI + "?code=" + stolen.Query().Get("code") + "&state=" + own.Query().Get("state"))
	wantError(t, err, "already used")
	if !thief.signedOut() {
		t.Error("the code signed another browser in")
	}
}

func TestBackAfterSigningInIsNoFailure(t *testing.T) {
	b := plainOIDC(t)
	callback := b.consent(verifiedAna, b.begin("a link", signin.AnyAccount))
	for range 2 {
		if to, err := b.finish(callback); to != "a link" || err != nil {
			t.Errorf("got %q, %v", to, err)
		}
	}
	// A later attempt that fails is not hidden by the session from before it.
	to, err := b.finish(b.consent(verifiedAna, b.begin("next", signin.AnotherAccount)) + "&error=access_denied")
	wantError(t, err, "access_denied")
	if to != "next" {
		t.Errorf("the retry would lead to %q", to)
	}
}

func TestTheProvidersOwnWordsAreNotRepeated(t *testing.T) {
	b := plainOIDC(t)
	_, err := b.finish(b.consent(verifiedAna, b.begin("a link", signin.AnyAccount)) + "&error=Call+555-0100+for+help")
	wantError(t, err, "(no reason given)")
}

func TestASlowSignInCanBeTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := plainOIDC(t)
		to := b.begin("a link", signin.AnyAccount)
		time.Sleep(16 * time.Minute)
		back, err := b.finish(b.consent(verifiedAna, to))
		wantError(t, err, "too long")
		if back != "a link" || !b.signedOut() {
			t.Errorf("came back to %q", back)
		}
	})
}

func TestSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := plainOIDC(t)
		b.mustSignIn(verifiedAna)
		// These keep their cookies, as a browser that ignores Max-Age would.
		get, post, signedIn := b.request(http.MethodGet, publicURL), b.request(http.MethodPost, publicURL), time.Now()
		for _, tc := range []struct {
			age   time.Duration
			r     *http.Request
			valid bool
		}{{40 * time.Minute, get, true}, {50 * time.Minute, get, false}, {55 * time.Minute, post, true}, {time.Hour, post, false}} {
			time.Sleep(time.Until(signedIn.Add(tc.age)))
			if _, err := b.flow.Identify(tc.r); (err == nil) != tc.valid {
				t.Errorf("%s after %s: %v", tc.r.Method, tc.age, err)
			}
		}
	})
}

func TestASessionOpensOnlyUnderItsOwnSettings(t *testing.T) {
	b := withOIDC(t, idpfake.Shape{}, signin.OIDC{TrustEmails: true})
	b.mustSignIn(verifiedAna)
	for name, change := range map[string]func(*signin.Config, *signin.OIDC){
		"nothing":      func(*signin.Config, *signin.OIDC) {},
		"client":       func(c *signin.Config, _ *signin.OIDC) { c.ClientID = "another" },
		"public URL":   func(c *signin.Config, _ *signin.OIDC) { c.PublicURL += "/another" },
		"seal key":     func(c *signin.Config, _ *signin.OIDC) { c.SealKey += "k" },
		"issuer":       func(_ *signin.Config, o *signin.OIDC) { o.Issuer += "/another" },
		"trust":        func(_ *signin.Config, o *signin.OIDC) { o.TrustEmails = false },
		"groups claim": func(_ *signin.Config, o *signin.OIDC) { o.GroupsClaim = "roles" },
	} {
		cfg, settings := b.cfg, signin.OIDC{Issuer: issuer, TrustEmails: true}
		change(&cfg, &settings)
		b.use(signin.NewOIDC(cfg, settings))
		if b.signedOut() != (name != "nothing") {
			t.Errorf("after a change of %s: signed out is %v", name, b.signedOut())
		}
	}
}

func TestSignOut(t *testing.T) {
	b := plainOIDC(t)
	b.mustSignIn(verifiedAna)
	unfinished := b.consent(verifiedAna, b.begin("a link", signin.AnyAccount))
	w := httptest.NewRecorder()
	b.flow.SignOut(w, b.request(http.MethodPost, publicURL))
	b.keep(w)
	if _, err := b.finish(unfinished); err == nil || !b.signedOut() {
		t.Error("still signed in, or signed in again by an earlier tab")
	}
	for _, want := range []string{"select_account", ""} {
		b.mustSignIn(verifiedAna)
		if b.idp.Asked("prompt") != want {
			t.Errorf("prompt is %q, want %q", b.idp.Asked("prompt"), want)
		}
	}
}

func TestAskingForAnotherAccount(t *testing.T) {
	change := func(b *browser, p idpfake.Person) (prompt string, err error) {
		_, err = b.finish(b.consent(p, b.begin("a link", signin.AnotherAccount)))
		return b.idp.Asked("prompt"), err
	}
	b, ben := plainOIDC(t), idpfake.Person{Subject: "2"}
	b.mustSignIn(verifiedAna)
	for i, step := range []struct {
		comesBack idpfake.Person
		want      string
	}{{ben, "select_account"}, {ben, "select_account"}, {verifiedAna, "login"}, {ben, "select_account"}} {
		prompt, err := change(b, step.comesBack)
		if got, _ := b.who(); prompt != step.want || err != nil || got.Subject != "oidc:"+step.comesBack.Subject {
			t.Errorf("step %d: prompt %q gave %s, %v", i, prompt, got.Subject, err)
		}
	}

	saysSo := withOIDC(t, idpfake.Shape{NoChooser: true, Discovery: claims{"prompt_values_supported": []string{"none", "login"}}}, signin.OIDC{})
	if prompt, err := change(saysSo, ben); prompt != "login" || err != nil {
		t.Errorf("a provider that lists its prompts got %q, %v", prompt, err)
	}
	if _, err := change(withOIDC(t, idpfake.Shape{NoChooser: true}, signin.OIDC{}), ben); !errors.Is(err, signin.ErrNoAccountChooser) {
		t.Errorf("a provider that refuses the prompt gave %v", err)
	}
}

func TestATrialLeavesItsCodeForTheDoctor(t *testing.T) {
	b := plainOIDC(t)
	b.mustSignIn(verifiedAna)
	trial, err := b.flow.NewTrial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	link := b.consent(idpfake.Person{Subject: "2", Token: claims{"groups": []string{"unnamed"}}}, trial.URL)
	if _, err := b.finish(link); !errors.Is(err, signin.ErrTrial) {
		t.Errorf("the running relay made %v of it", err)
	}
	callback, _ := url.Parse(link)
	if !trial.Expects(callback.Query()) || trial.Expects(url.Values{"state": {"doctor.other"}}) {
		t.Error("the trial does not know its own callback")
	}
	v, said, err := trial.Finish(t.Context(), callback.Query())
	if text := fmt.Sprint(said); err != nil || v.Subject != "oidc:2" || !strings.Contains(text, `groups ["unnamed"]`) || strings.Contains(text, "nonce") {
		t.Errorf("got %+v, %s, %v", v, text, err)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for _, tc := range []struct {
		want   string
		change func(*signin.Config, *signin.OIDC)
	}{
		{"RELAY_OIDC_ISSUER", func(_ *signin.Config, o *signin.OIDC) { o.Issuer = "http://login.example.com" }},
		{"RELAY_OIDC_ISSUER", func(_ *signin.Config, o *signin.OIDC) { o.Issuer = "https://me:hush@login.example.com" }},
		{"RELAY_PUBLIC_URL", func(c *signin.Config, _ *signin.OIDC) { c.PublicURL = "http://relay.example.com" }},
		{"RELAY_SEAL_KEY", func(c *signin.Config, _ *signin.OIDC) { c.SealKey = "short" }},
		{"RELAY_OIDC_CLIENT_SECRET", func(c *signin.Config, _ *signin.OIDC) { c.ClientSecret = "" }},
	} {
		cfg, settings := plainOIDC(t).cfg, signin.OIDC{Issuer: issuer}
		tc.change(&cfg, &settings)
		_, err := signin.NewOIDC(cfg, settings)
		wantError(t, err, tc.want)
	}
}
