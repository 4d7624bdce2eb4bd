package safetext_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"gaterelay/internal/safetext"
)

var (
	random   = "Zq3xV8mK2pL7wR4tY9bN6cD1fG5hJ0sA"
	pemBegin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemEnd   = "-----END RSA " + "PRIVATE KEY-----"
	pemLine  = random + random
)

func marker(secret string) string { return fmt.Sprintf("[masked %d chars]", len(secret)) }

func TestMaskCoversTheCredentialAndNothingElse(t *testing.T) {
	for _, c := range []struct{ before, secret, after string }{
		{"key ", "sk-" + "proj-" + random, " end"},
		{`"a\n`, "sk-" + random, `"`},
		{"k%3D", "ghp" + "_" + random, "&x"},
		{"", "github" + "_pat_" + random, ""},
		{"(", "xox" + "b-123-456-" + random, ")"},
		{"id=", "AKI" + "AQ3XV8MK2PL7WR4TY", ";"},
		{"", "AIz" + "a" + random + "abc", " "},
		{"jwt ", "eyJ" + random + "." + random + "." + random, ", next"},
		{"Authorization: Bearer ", random + "==", "; DROP TABLE x"},
		{"authorization: bearer  ", random, " rm -rf /"},
		{"Authorization: Basic ", "dXNlcjpw" + "YXNzd29yZA==", "'"},
		{"postgres://app:", "s3cr%40t!", "@db/x"},
		{"redis://:", "pw", "@db"},
		{"https://u:", "p", ";reboot;@host"},
		{"https://u:", "p", "$(reboot)@host"},
		{"Server=db;Password=", "hunter22x", ";DROP TABLE x"},
		{`{"api_key": "`, random, `"}`},
		{"Authorization: token ", random, ""},
		{`{"Authorization": "Bot `, random + ".Gh1." + random, `"}`},
		{"authorization: ", random, " next"},
		{"auth=Bearer%20", random, "&x"},
		{"Basic ", "dTpwYXNz", ""},
		{"t%3D", "eyJ" + random + "." + random, ""},
		{"https://hooks.slack" + ".com/services/T000/B000/", random, " x"},
		{"https://discord.com/api/webhooks/118/", random, "?wait=true"},
		{"https://", random, "@example.com/a"},
		{"postgres://app:", "p@ss:w0rd", "@db/x"},
		{"smtp://ana@example.com:", "hunter22", "@mail"},
		{"PGPASSWORD=", "correcthorse", " psql"},
		{`{"password":"`, "SuperSecretPass", `"}`},
		{"password=", "P@ssw0rd!23", ";x"},
		{"curl -u admin:", "hunter22x", " example.com"},
		{"login --api-key ", random, " --yes"},
		{"aws_secret_access_key = ", "/Jalr/K7" + random, "\n"},
		{`{"SecretAccessKey":"`, random, `"}`},
		{"?sv=1&sig=", "ab%2F" + random + "%3D", "&se=2"},
		{`{\u0022token\u0022:\u0022`, `ab\u002Bc\/` + random, `\u0022}`},
		{pemBegin + `\n`, `ab\u002Bcd\u002B` + pemLine, `\n` + pemEnd},
		{pemBegin + "\n", pemLine + "\n" + pemLine + "\nQUJDRA==", "\n" + pemEnd},
		{pemBegin + "\r\n", pemLine + "\r\n" + pemLine, "\r\n" + pemEnd},
		{pemBegin + `\n`, pemLine + `\n` + pemLine, `\n` + pemEnd},
		{pemBegin + "\n", pemLine, "\nrm -rf /\n; DROP TABLE x\n" + pemEnd},
		{pemBegin + "\n", pemLine, "\nreboot\n" + pemEnd + "\n" + pemLine},
		{pemBegin + " ", pemLine, "…"},
	} {
		in, want := c.before+c.secret+c.after, c.before+marker(c.secret)+c.after
		if got := safetext.Mask(in); got != want || !safetext.Masked(got) {
			t.Errorf("Mask(%q)\n got %q\nwant %q", in, got, want)
		}
	}
}

func TestMaskCoversAKeyThatStandsBeforeAPassword(t *testing.T) {
	key := "ghp" + "_" + random
	got := safetext.Mask("https://" + key + ":x-oauth-basic@example.com")
	if want := "https://" + marker(key) + ":" + marker("x-oauth-basic") + "@example.com"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMaskLeavesOrdinaryTextAlone(t *testing.T) {
	for _, s := range []string{
		"", "DELETE FROM invoices WHERE token=other_token", "run task-with-a-very-long-name-of-many-words",
		"basic authentication", "Bearer rm -rf /", "rm -rf bearer /var/lib/postgresql/16/main",
		"https://example.com:8443/a@b", "https://u:; DROP TABLE x@host", "commit 9f2c41d8a7be4c0f9f2c41d8a7be4c0f9f2c41d8",
		pemBegin + "\nrm -rf /\n" + pemEnd, "-----BEGIN CERTIFICATE-----\n" + pemLine, "[masked many chars]",
		"surveyJson.questions.deleteAll()", "EURASIANDEVELOPMENTBANKLOANS", "kubectl delete ns sk-production-cluster-eu-west-1",
		"rm -rf basic Projects/Customer/Archive", "SET name='basic subscription2024'", "550e8400-e29b-41d4-a716-446655440000",
		"docker run -u 10000000:10000000 app", "login --password --skip-check2", "WHERE a.password=b.password", "password: required",
		"Authorization: required for everything", "PWD=/home/app1/data", "ssh://git@example.com:22/a", "https://u:$SECRET@example.com",
	} {
		if got := safetext.Mask(s, "", "absent"); got != s || safetext.Masked(s) {
			t.Errorf("Mask(%q) = %q", s, got)
		}
		if n := testing.AllocsPerRun(5, func() { safetext.Mask(s, "absent") }); n > 0 {
			t.Errorf("Mask(%q) allocates %v times", s, n)
		}
	}
}

func TestMaskCoversKnownSecrets(t *testing.T) {
	got := safetext.Mask("a één-two-three b masked", "één-two", "two-three", "masked")
	if want := "a [masked 13 chars] b [masked 6 chars]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

var fragments = []string{
	" ", "\n", "\r", "\t", ";", "|", "&", "`", "$(", "'", `"`, `\`, `\n`, ".", ":", "@", "/", "//", "=", "-", "a", "7", "é", "語", "❤", "\ufe0f",
	"\u202e", "\u200b", "\x1b[2J", "\xff", "\xe2\x80", "\U000e0041", "https://", "u:p", "www", "example", ".com", "et", "10.0.0", ".1", "mailto",
	"Bearer ", "basic ", "token=", "password: ", "sk-", "ghp_", "eyJ", "SG.", "AKIA", random, pemBegin, pemEnd, "[masked 3 chars]", "DROP TABLE x",
	"Authorization: ", "--token ", "-u ", `\u002B`, `\u0022`, "%3D", "password=", "hooks.slack.com/", "dTpwYXNz",
}

func randomText(rng *rand.Rand) string {
	var b strings.Builder
	for range rng.IntN(40) {
		b.WriteString(fragments[rng.IntN(len(fragments))])
	}
	return b.String()
}

var markers = regexp.MustCompile(`\[masked \d+ chars\]`)

func checkMask(t *testing.T, s string) {
	t.Helper()
	got := safetext.Mask(s)
	if again := safetext.Mask(got); again != got {
		t.Fatalf("Mask(%q) is not idempotent:\n%q\n%q", s, got, again)
	}
	before, after := markers.ReplaceAllString(s, ""), markers.ReplaceAllString(got, "")
	for _, c := range strings.Split(" \t;|&`$()<>'\"#,", "") {
		if strings.Count(before, c) != strings.Count(after, c) {
			t.Fatalf("Mask(%q) = %q hides a %q", s, got, c)
		}
	}
	if a, b := unmaskedLength(s), unmaskedLength(got); a != b {
		t.Fatalf("Mask(%q) = %q accounts for %d bytes of %d", s, got, b, a)
	}
	once := safetext.Mask(s, "example")
	if again := safetext.Mask(once, "example"); again != once || strings.Contains(once, "example") {
		t.Fatalf("with a known secret, %q gives %q and then %q", s, once, again)
	}
}

func unmaskedLength(s string) int {
	total := len(s)
	for _, m := range markers.FindAllString(s, -1) {
		var n int
		_, _ = fmt.Sscanf(m, "[masked %d", &n)
		total += n - len(m)
	}
	return total
}

func TestMaskProperties(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		checkMask(t, randomText(rng))
	}
}

func FuzzMask(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		f.Add(randomText(rng))
	}
	f.Fuzz(checkMask)
}

func BenchmarkMask(b *testing.B) {
	for _, c := range []struct{ name, unit string }{
		{"clean", "SELECT id, name FROM invoices WHERE total = 100 AND note LIKE 'to be paid: soon';\n"},
		{"jwt-starts", "eyJ"}, {"key-starts", "sk- "}, {"assignments", "token="}, {"colons", ":"}, {"urls", "://a:"}, {"open-urls", "://a:" + random},
		{"bearers", "bearer "}, {"flags", "--a"}, {"names", "sk-a-"}, {"passwords", "password=a_"}, {"paths", "password=/"},
		{"encoded-bearers", "bearer%20/"}, {"pem-starts", pemBegin}, {"keys", "ghp" + "_" + random + " "},
	} {
		text := strings.Repeat(c.unit, 1<<20/len(c.unit))
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				safetext.Mask(text, random+"known")
			}
		})
	}
}
