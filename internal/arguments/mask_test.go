package arguments_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"gaterelay/internal/arguments"
)

const random = "Zq3xV8mK2pL7wR4tY9bN6cD1fG5hJ0sA"

func TestMaskChangesOnlyTheSecrets(t *testing.T) {
	session := "IQoJb3JpZ2lu" + random + `\u002B` + random
	for sent, want := range map[string]string{
		`{"command":"./deploy.sh ` + session + ` \u0026\u0026 ls"}`:                  `{"command":"./deploy.sh [masked 77 chars] \u0026\u0026 ls"}`,
		`{"body":"{\"t\":\"` + strings.ReplaceAll(session, `\`, `\\`) + `\"}"}`:      `{"body":"{\"t\":\"[masked 82 chars]\"}"}`,
		`{"\u0070assword" :` + strings.Repeat(" ", 200) + `"S\u00FC\u00DFe2031"}`:    `{"\u0070assword" :` + strings.Repeat(" ", 200) + `"[masked 8 chars]"}`,
		`{"password":87654321,"n":87654321}`:                                         `{"password":"[masked 8 chars]","n":87654321}`,
		`["mysql","-u","app","\u002DpFlannel42Pond"]`:                                `["mysql","-u","app","\u002Dp[masked 13 chars]"]`,
		`{"a":***,"password":"Fl\u0061nnel42Po`:                                      `{"a":***,"password":"[masked 11 chars]`,
		`{"password":"Flannel42Pond\bhalt"}`:                                         `{"password":"[masked 13 chars]\bhalt"}`,
		`{"a":"x \u006Eot-for-chat","b":"\not-for-chat"}`:                            `{"a":"x [masked 12 chars]","b":"[masked 12 chars]"}`,
		`{"a":"\u005Bmasked 8 chars]","b":"[m\u0061sked 8 chars]"}`:                  `{"a":"\\x5bmasked 8 chars]","b":"\\x5bm\u0061sked 8 chars]"}`,
		`{"grant_type":"authorization_code","code":"4/0A` + random + `"}`:            `{"grant_type":"authorization_code","code":"[masked 1 chars]/[masked 34 chars]"}`,
		`{"code":"login(password=\u0027Flannel42Pond\u0027)"}`:                       `{"code":"login(password=\u0027[masked 13 chars]\u0027)"}`,
		`the finding quotes "` + session + `"`:                                       `the finding quotes "[masked 82 chars]"`,
		`{"code":"shutil.rmtree(\u0027/srv/data/Q3x9Lm2Zp7\u0027)"}`:                 "",
		`{"code":"db.dropDatabase(\u0027Cust0mers2024Q3\u0027)"}`:                    "",
		`{"code":"/srv/Q3x9Lm2Zp7/Cust0mers2024Q3"}`:                                 "",
		`{"password":"a7\\\uD83Dx"}`:                                                 `{"password":"[masked 2 chars]\\\uD83D[masked 1 chars]"}`,
		`{"sourceCode":"Cust0mers2024Q3x9Lm2.delete_all"}`:                           "",
		`{"code":"Q3x9Lm2Zp7Cust0mers2024Q3 = None\ndel Q3x9Lm2Zp7Cust0mers2024Q3"}`: "",
	} {
		if want == "" {
			want = sent
		}
		if got := arguments.Mask(sent, "not-for-chat"); got != want {
			t.Errorf("%s\n got %s\nwant %s", sent, got, want)
		}
	}
}

var fragments = []string{
	"{", "}", "[", "]", ":", ",", `"`, `\`, `\\`, `\"`, `\n`, `\u0022`, `\u00`, `\uD83D`, `\uDE00`, " ", "\n", "\xff", "\ufeff", "é", "-", "+",
	`"password":`, `"a":`, "token=", "Flannel42Pond", "87654321", "[masked 3 chars]", "true",
}

// The standard library is the judge of what is JSON.
func checkAgainstStandardLibrary(t *testing.T, text string) {
	a, isValid := arguments.Decode(text), json.Valid([]byte(text))
	if a != nil && !a.Flaws.Has(arguments.PastLimit) && a.Flaws.Has(arguments.Malformed|arguments.CutShort) == isValid && !strings.HasPrefix(text, "\ufeff") {
		t.Fatalf("%q has the flaws %b", text, a.Flaws)
	}
	if masked := arguments.Mask(text, "true"); a != nil && isValid && !json.Valid([]byte(masked)) {
		t.Fatalf("%q is masked as %q, which is not JSON", text, masked)
	}
}

func nearlyJSON(rng *rand.Rand) string {
	ends := [][2]string{{`{"k":`, `}`}, {`{"k":"`, `"}`}, {`["`, `"]`}, {`"`, `"`}, {`{"password":"`, `"}`}}[rng.IntN(5)]
	for range rng.IntN(9) {
		ends[0] += fragments[rng.IntN(len(fragments))]
	}
	return ends[0] + ends[1]
}

func TestFlawsAndMasksAgreeWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		checkAgainstStandardLibrary(t, nearlyJSON(rng))
	}
}

func FuzzArguments(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		f.Add(nearlyJSON(rng))
	}
	f.Fuzz(checkAgainstStandardLibrary)
}
