package signin_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/review/signin"
	"gaterelay/internal/testing/idpfake"
)

const botToken = "the-bot-token"

var (
	slackAna   = idpfake.SlackMember("U0ANA", idpfake.SlackTeam, ana)
	discordAna = idpfake.DiscordUser("71", "ana")
)

func withSlack(t *testing.T, approvers ...string) (*browser, *idpfake.Slack) {
	slack := idpfake.NewSlack(t, redirectURI, botToken)
	b := newBrowser(t, slack.Server, approvers...)
	b.use(signin.NewSlack(b.cfg, signin.Bot{Token: botToken, APIURL: "https://slack.example.com/api/"}))
	return b, slack
}

// withDiscord has the channels 11 and 12 in the server 1, and 21 in the server 2.
func withDiscord(t *testing.T, channels ...string) (*browser, *idpfake.Discord) {
	discord := idpfake.NewDiscord(t, redirectURI, botToken, map[string]string{"11": "1", "12": "1", "21": "2"})
	b := newBrowser(t, discord.Server)
	b.use(signin.NewDiscord(b.cfg, signin.Bot{Token: botToken, APIURL: "https://discord.example.com/api/"}, func() []string { return channels }))
	return b, discord
}

// wantGroups checks whom a decision would now be made by.
func (b *browser) wantGroups(want ...string) signin.Visitor {
	b.t.Helper()
	v, err := b.flow.Identify(b.request(http.MethodPost, publicURL))
	if err != nil || !cmp.Equal(v.ChatGroups, want) {
		b.t.Errorf("want the groups %q, got %q, %v", want, v.ChatGroups, err)
	}
	return v
}

// wantRefused checks that a decision would now be refused.
func (b *browser) wantRefused(why string) {
	b.t.Helper()
	_, err := b.flow.Identify(b.request(http.MethodPost, publicURL))
	wantError(b.t, err, why)
}

func TestSlackLetsInOnlyItsOwnWorkspace(t *testing.T) {
	inOrganisation := func(enterprise string) idpfake.Person {
		p := idpfake.SlackMember("W0ANA", "T0SISTER", ana)
		p.Token["https://slack.com/enterprise_id"] = enterprise
		return p
	}
	for _, tc := range []struct {
		grid string
		p    idpfake.Person
		want string // of the error
	}{
		{"", slackAna, ""},
		{"", idpfake.SlackMember("U0ANA", "T0OTHER", ana), "as ana@example.com in another Slack workspace"},
		{"", idpfake.SlackMember("U0ANA", "", ana), "another Slack workspace"},
		{"", idpfake.SlackMember("S0DBA", idpfake.SlackTeam, ana), "not a member's id"},
		{"", idpfake.Person{Subject: "U0ANA", Token: claims{"https://slack.com/team_id": idpfake.SlackTeam, idpfake.Forged: true}}, "does not verify"},
		{"E0OURS", inOrganisation("E0OURS"), ""},
		{"E0OURS", idpfake.SlackMember("W0ANA", "E0OURS", ana), ""},
		{"E0OURS", inOrganisation("E0OTHER"), "another Slack workspace"},
	} {
		b, slack := withSlack(t)
		slack.JoinGrid(tc.grid)
		v, err := b.signIn(tc.p)
		if tc.want != "" {
			wantError(t, err, tc.want)
		} else if err != nil || v.Subject != "slack:"+tc.p.Subject || v.Email != ana || slack.Asked("team") != idpfake.SlackTeam {
			t.Errorf("%+v: got %+v, %v", tc.p, v, err)
		}
	}
}

func TestSlackEmailsCountOnlyWhenVerified(t *testing.T) {
	b, _ := withSlack(t)
	p := idpfake.SlackMember("U0ANA", idpfake.SlackTeam, ana)
	p.Token["email_verified"] = false
	if v := b.mustSignIn(p); v.Email != "" || v.Name() != "slack:U0ANA" {
		t.Errorf("got %+v", v)
	}
}

func TestSlackMembershipIsAtMostAMinuteOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slack := withSlack(t, "slack:S0DBA", "slack:S0OPS", "slack:U0BEN")
		slack.SetGroup("S0DBA", "U0ANA")
		slack.SetGroup("S0OPS", "U0BEN")
		b.mustSignIn(slackAna)
		slack.SetGroup("S0DBA")
		time.Sleep(59 * time.Second)
		b.wantGroups("slack:S0DBA")
		time.Sleep(time.Second)
		var pages sync.WaitGroup
		for range 30 {
			pages.Go(func() { b.wantGroups() })
		}
		pages.Wait()
		if calls := slack.Calls("usergroups.users.list"); calls != 4 {
			t.Errorf("%d look-ups of two groups in two minutes", calls)
		}

		slack.Deactivate("U0ANA")
		time.Sleep(time.Minute)
		b.wantRefused("no longer active")
	})
}

func TestSlackSignsInAgainAfterASignOut(t *testing.T) {
	b, _ := withSlack(t)
	b.mustSignIn(slackAna)
	w := httptest.NewRecorder()
	b.flow.SignOut(w, b.request(http.MethodPost, publicURL))
	b.keep(w)
	b.mustSignIn(slackAna)
	if _, err := b.finish(b.consent(slackAna, b.begin("a link", signin.AnotherAccount))); err != nil {
		t.Error(err)
	}
}

func TestDeletedSlackGroupsLeaveTheRateLimitToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slack := withSlack(t, "slack:S0DBA", "slack:S0GONE1", "slack:S0GONE2")
		slack.SetGroup("S0DBA", "U0ANA")
		b.mustSignIn(slackAna)
		for range 179 {
			time.Sleep(time.Second)
			b.wantGroups("slack:S0DBA")
		}
		if calls := slack.Calls("usergroups.users.list"); calls != 9 {
			t.Errorf("%d look-ups of three groups in three minutes", calls)
		}
	})
}

func TestSlacksRateLimitHoldsForEveryGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slack := withSlack(t, "slack:S0DBA")
		slack.SetGroup("S0OPS", "U0ANA")
		slack.Fail("usergroups", http.StatusTooManyRequests, "")
		b.mustSignIn(slackAna)
		slack.Fail("usergroups", 0, "")
		b.approvers = []string{"slack:S0OPS"}
		time.Sleep(29 * time.Second)
		b.wantGroups() // Slack asked for 30 seconds
		time.Sleep(time.Second)
		b.wantGroups("slack:S0OPS")
	})
}

func TestSlackFailsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slack := withSlack(t, "slack:S0DBA")
		slack.SetGroup("S0DBA", "U0ANA")
		b.mustSignIn(slackAna)

		slack.Fail("usergroups", http.StatusTooManyRequests, "")
		time.Sleep(time.Minute)
		if v := b.wantGroups(); v.Email != ana || !v.GroupsIncomplete || !cmp.Equal(v.Caveats, []signin.Caveat{signin.GroupsUnchecked}) {
			t.Errorf("while the group cannot be read: %+v", v)
		}
		slack.Fail("usergroups", 0, "")
		time.Sleep(29 * time.Second)
		b.wantGroups() // Slack asked for 30 seconds
		time.Sleep(time.Second)
		b.wantGroups("slack:S0DBA")

		for body, why := range map[string]string{
			`{}`:                                    "unreadable",
			`{"ok":false,"error":"missing_scope"}`:  "users:read",
			`{"ok":false,"error":"user_not_found"}`: "no longer active",
			`{"ok":true,"user":{"id":"U0ANA","is_stranger":true}}`: "no longer active",
		} {
			slack.Fail("users.info", http.StatusOK, body)
			time.Sleep(time.Minute)
			b.wantRefused(why)
		}
	})
}

func TestSlackWithoutAWorkspaceSignsNobodyIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, slack := withSlack(t)
		to := b.begin("a link", signin.AnyAccount)
		slack.Fail("auth.test", http.StatusOK, `{}`)
		time.Sleep(time.Minute)
		if _, err := b.finish(b.consent(idpfake.SlackMember("U0ANA", "", ana), to)); !errors.Is(err, signin.ErrProvider) {
			t.Errorf("got %v", err)
		}
	})
}

func TestDiscordLetsInOnlyMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, discord := withDiscord(t, "11", "12")
		discord.SetMember("2", "71", &idpfake.Member{Roles: []string{"200"}})
		v, err := b.signIn(discordAna)
		wantError(t, err, "not a member")
		if v.Display() != "ana (discord:user:71)" {
			t.Errorf("the page would say %q", v.Display())
		}

		discord.SetMember("1", "71", &idpfake.Member{Roles: []string{"100"}, Pending: true})
		time.Sleep(5 * time.Second)
		b.wantRefused("not yet accepted")

		discord.SetMember("1", "71", &idpfake.Member{Roles: []string{"100"}})
		time.Sleep(5 * time.Second)
		if v := b.wantGroups("discord:role:100"); v.Name() != "discord:user:71" || v.GroupsIncomplete {
			t.Errorf("named %s", v.Name())
		}
		discord.SetMember("1", "71", &idpfake.Member{})
		time.Sleep(time.Minute)
		b.wantGroups()

		for _, failure := range []struct {
			status int
			body   string
		}{{500, `{"roles":["100"]}`}, {200, `{}`}, {200, `<html>`}, {200, `null`}, {200, `[]`}, {200, ``}, {429, `{"retry_after":1.5}`}} {
			discord.Fail("/members/", failure.status, failure.body)
			time.Sleep(time.Minute)
			b.wantRefused(signin.ErrProvider.Error())
		}
		discord.Fail("/members/", 0, "")
		discord.SetMember("1", "71", nil)
		time.Sleep(time.Minute)
		b.wantRefused("not a member")
		if calls := discord.Calls("/channels/"); calls != 2 {
			t.Errorf("%d look-ups of two channels", calls)
		}
	})
}

func TestDiscordGuestsAndMembersInATimeoutCannotDecide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rejoined, guest = 1 << 0, 1 << 4
		b, discord := withDiscord(t, "11")
		discord.SetMember("1", "71", &idpfake.Member{Roles: []string{"100"}, Flags: rejoined})
		b.mustSignIn(discordAna)

		discord.SetMember("1", "71", &idpfake.Member{Roles: []string{"100"}, TimeoutEnds: new(time.Now().Add(5 * time.Minute))})
		time.Sleep(time.Minute)
		b.wantRefused("in a timeout")
		time.Sleep(4 * time.Minute)
		b.wantGroups("discord:role:100")

		discord.SetMember("1", "71", &idpfake.Member{Roles: []string{"100"}, Flags: rejoined | guest})
		time.Sleep(time.Minute)
		b.wantRefused("a guest")
	})
}

func TestDiscordInSeveralServers(t *testing.T) {
	b, discord := withDiscord(t, "99", "11", "21") // the first has been deleted
	discord.SetMember("2", "71", &idpfake.Member{Roles: []string{"200"}})
	b.mustSignIn(discordAna)
	if v := b.wantGroups("discord:role:200"); !v.GroupsIncomplete || !cmp.Equal(v.Caveats, []signin.Caveat{signin.RolesUnchecked}) {
		t.Errorf("while one server cannot be asked: %+v", v)
	}
	wantError(t, b.flow.Check(t.Context()), "channel 99")

	nowhere, _ := withDiscord(t)
	_, err := nowhere.signIn(discordAna)
	wantError(t, err, "no route posts to Discord")
}

func TestADiscordIDCannotChangeTheLookUp(t *testing.T) {
	b, discord := withDiscord(t, "11")
	if _, err := b.signIn(idpfake.DiscordUser("../72", "ana")); err == nil || discord.Calls("/members/") > 0 {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersTokenIsUsedOnce(t *testing.T) {
	b, discord := withDiscord(t, "11")
	discord.SetMember("1", "71", &idpfake.Member{})
	b.mustSignIn(discordAna)
	b.wantGroups()
	if calls := discord.Calls("/users/@me"); calls != 1 || discord.Asked("prompt") != "none" {
		t.Errorf("%d calls as the user, after the prompt %q", calls, discord.Asked("prompt"))
	}
}

func TestCheckingAChatApp(t *testing.T) {
	b, slack := withSlack(t, "slack:S0DBA")
	slack.SetGroup("S0DBA")
	discord, _ := withDiscord(t, "11")
	if err := errors.Join(b.flow.Check(t.Context()), discord.flow.Check(t.Context())); err != nil {
		t.Error(err)
	}
	b.cfg.ClientSecret, b.approvers = "wrong", []string{"slack:S0GONE"}
	b.use(signin.NewSlack(b.cfg, signin.Bot{Token: botToken, APIURL: "https://slack.example.com/api"}))
	err := b.flow.Check(t.Context())
	wantError(t, err, "(bad_client_secret); if this lasts, check RELAY_SLACK_CLIENT_ID")
	wantError(t, err, "S0GONE")
}

func TestStrangersLeaveTheDiscordBotRoomForItsCards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, discord := withDiscord(t, "11")
		began := time.Now()
		for i := range 50 {
			_, err := b.another().signIn(idpfake.DiscordUser(strconv.Itoa(i+1), "stranger"))
			wantError(t, err, "not a member")
		}
		if calls, took := discord.Calls("/members/"), time.Since(began); took < 4*time.Second {
			t.Errorf("%d look-ups in %s", calls, took)
		}
	})
}
