package approval_test

import (
	"testing"

	"gaterelay/internal/approval"
)

func TestOnlyAVerifiedEmailIsNamedAsOne(t *testing.T) {
	for want, p := range map[string]approval.Person{
		"":                                       {},
		"ana@example.com":                        {Subject: "oidc:1", Email: "Ana@Example.com", Alias: "other"},
		"unverified ana(at)example.com (oidc:1)": {Subject: "oidc:1", Alias: "ana@example.com"},
		"oidc:ana(at)example.com":                {Subject: "oidc:ana@example.com"},
		"unverified x%29%2C%20ben%EF%BC%A0y%0A (oidc:auth0|1)": {Subject: "oidc:auth0|1", Alias: "x), ben＠y\n"},
		"slack:U1":       {Subject: "slack:U1", Alias: "ana@example.com"},
		"discord:user:7": {Subject: "discord:user:7", Alias: "ana"},
	} {
		if got := p.Name(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAPersonVotesOnce(t *testing.T) {
	verified := approval.Person{Subject: "oidc:1", Email: "ana@example.com"}.Vote(approval.Approve)
	unverified := approval.Person{Subject: "oidc:1", Alias: "ana@example.com"}.Vote(approval.Approve)
	formatOne := approval.Vote{By: "ana@example.com", Outcome: approval.Approve}
	for _, tc := range []struct {
		name   string
		vote   approval.Vote
		person approval.Person
		same   bool
	}{
		{"the subject under a new address", verified, approval.Person{Subject: "oidc:1", Email: "ana.b@example.com"}, true},
		{"the subject, since verified", unverified, approval.Person{Subject: "oidc:1", Email: "ana@example.com"}, true},
		{"the subject under a new alias", unverified, approval.Person{Subject: "oidc:1", Alias: "ben@example.com"}, true},
		{"another subject with the verified email", verified, approval.Person{Subject: "oidc:2", Email: "ANA@example.com"}, true},
		{"another subject that only claims the email", verified, approval.Person{Subject: "oidc:2", Alias: "ana@example.com"}, false},
		{"two subjects with one alias", unverified, approval.Person{Subject: "oidc:2", Alias: "ana@example.com"}, false},
		{"two subjects with no email", approval.Person{Subject: "oidc:1"}.Vote(approval.Approve), approval.Person{Subject: "oidc:2"}, false},
		{"format 1, by email", formatOne, approval.Person{Subject: "oidc:1", Email: "ana@example.com"}, true},
		{"format 1, no longer verified", formatOne, approval.Person{Subject: "oidc:1", Alias: "Ana@example.com"}, true},
		{"format 1, someone else", formatOne, approval.Person{Email: "ben@example.com"}, false},
	} {
		if got := tc.vote.CastBy(tc.person); got != tc.same {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}

func TestWhomARouteNames(t *testing.T) {
	route := &approval.Route{Approvers: []string{"kim@example.com", "group:dba", "slack:U1", "slack:S1", "discord:user:7", "discord:role:8"}}
	for _, p := range []approval.Person{
		{Email: "Kim@example.com"},
		{Subject: "oidc:1", Groups: []string{"dba"}},
		{Subject: "slack:U1"},
		{Subject: "slack:U2", ChatGroups: []string{"slack:S1"}},
		{Subject: "discord:user:7"},
		{Subject: "discord:user:9", ChatGroups: []string{"discord:role:8"}},
	} {
		if !route.Names(p) || new(approval.Route).Names(p) {
			t.Errorf("%+v must be named by the route, and not by one without approvers", p)
		}
	}
	for _, p := range []approval.Person{
		{Groups: []string{"dba"}},
		{Email: "\u212aim@example.com"},
		{Subject: "oidc:1", Alias: "kim@example.com"},
		{Subject: "oidc:slack:U1", Groups: []string{"DBA", "slack:S1", "kim@example.com"}},
		{Subject: "discord:user:8", ChatGroups: []string{"discord:role:7"}},
	} {
		if route.Names(p) {
			t.Errorf("%+v is named", p)
		}
	}
}

func TestAVoterIsMentionedOnlyWhereTheySignedIn(t *testing.T) {
	for _, tc := range [][3]string{
		{"slack:U1", "slack", "U1"}, {"discord:user:7", "discord", "7"},
		{"slack:U1", "discord", ""}, {"oidc:slack:U1", "slack", ""}, {"slack:U1", "console", ""},
	} {
		if got := (approval.Vote{Subject: tc[0]}).ChatUser(tc[1]); got != tc[2] {
			t.Errorf("%s on %s: got %q", tc[0], tc[1], got)
		}
	}
}

func TestAVoteStopsCountingWhenAnUnknownGroupComesToOwnTheAgent(t *testing.T) {
	route := &approval.Route{Approvers: []string{"ana@example.com"}, Owner: "group:web"}
	for ownerThen, counts := range map[string]bool{"group:web": true, "": false, "group:data": false} {
		if route.Counts(approval.Vote{By: "ana@example.com", Owner: ownerThen}) != counts {
			t.Errorf("a vote cast when the owner was %q counts: %v", ownerThen, !counts)
		}
	}
}
