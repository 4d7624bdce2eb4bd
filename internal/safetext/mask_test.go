package safetext_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"gaterelay/internal/respell"
	"gaterelay/internal/safetext"
)

var (
	random   = "Zq3xV8mK2pL7wR4tY9bN6cD1fG5hJ0sA"
	pemBegin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemEnd   = "-----END RSA " + "PRIVATE KEY-----"
	pemLine  = random + random

	markers = regexp.MustCompile(`\[masked (\d+) chars\]`)
	covered = regexp.MustCompile(`«[^»]*»`)
)

// checkExamples takes texts in which «…» is what must be masked. # stands for random, between « and ».
func checkExamples(t *testing.T, examples ...string) {
	t.Helper()
	for _, example := range examples {
		example = covered.ReplaceAllStringFunc(example, func(s string) string { return strings.ReplaceAll(s, "#", random) })
		in := strings.NewReplacer("«", "", "»", "").Replace(example)
		want := covered.ReplaceAllStringFunc(example, func(s string) string { return fmt.Sprintf("[masked %d chars]", utf8.RuneCountInString(s)-2) })
		if got := safetext.Mask(in); got != want || safetext.Masked(got) != (in != want) {
			t.Errorf("Mask(%q)\n got %s\nwant %s", in, got, want)
		}
	}
}

func TestMaskEndsWhereAValueTurnsIntoCode(t *testing.T) {
	checkExamples(t,
		"UPDATE accounts SET password=«87654321»-- WHERE id=3",
		"UPDATE accounts SET password=«87654321»--WHERE id=3",
		"UPDATE accounts SET password=«87654321»# WHERE id=3",
		"UPDATE accounts SET password=«87654321»,role='admin'",
		"UPDATE accounts SET password=username",
		"DELETE FROM t WHERE password=1/**/OR/**/2=2",
		"DELETE FROM t WHERE password=«87654321»/**/OR/**/2=2",
		"DELETE FROM t WHERE password=«87654321»OR 2=2",
		"DELETE FROM t WHERE password=«87654321»||id",
		"DELETE FROM t WHERE password=«87654321»-id",
		"DELETE FROM t WHERE password='«Ab12cd»'OR'1'='1'",
		"rm -rf tmp/token=b2/../../archive",
		"rm -rf tmp/token=«#»/Archive2026",
		"rm -rf token=«#»/../../Archive2026",
		"ls password=\"«Ab12cd»/../../Archive2026\"",
		"/help/sig=«#»/../../admin/wipe-all",
		"/help/sig=«#»%2f%2e%2e%2fAdmin77",
		"GET /x?token=«#»/admin/users/12345",
		"GET /x?token=«#»+OR+1=1",
		"https://«eyJ#».evil.example/",
		"PASSWORD=«Ab12cd»;reboot", "PASSWORD=«Ab12cd»|python3", "PASSWORD=«Ab12cd»&halt", "PASSWORD=«Ab12cd»>/etc/passwd",
		"PASSWORD=«Ab12cd»$(Halt99)", "PASSWORD=\"«Ab12cd»`halt`\"", "PASSWORD=«Ab12cd»$IFS", "PASSWORD= halt", "sshpass -p 87654321>log",
		`{"cmd":"PASSWORD=«Ab12cd»\nhalt"}`,
		`echo "password=" ; halt ; echo "x"`, `echo 'password='«Ab12cd»;halt;''`,
		"https://u:«p»;halt;@host", "https://u:«p»$(halt)@host", "https://u:; DROP TABLE x@host",
		"curl https://bad.example:8080/y@ok.example", "https://u:«pw»@bad.example#@ok.example",
		"Authorization: Bearer «#»==; DROP TABLE x", "Bearer rm -rf /",
		pemBegin+"\n«##»\nrm -rf /\n; DROP TABLE x\n"+pemEnd,
		pemBegin+"\n«##»\nhalt\n/usr/sbin/////////////////////////halt\n"+pemEnd+"\n"+pemLine,
	)
}

func TestMaskLeavesAPasswordsSymbols(t *testing.T) {
	checkExamples(t,
		"Server=db;User Id=app;Password=«Br4ve»#«Owl9Marsh»;Encrypt=True",
		"Server=db;Pwd=«Fl»@«nnel42Pond»;", "Server=db;Password=!«Flannel42Pond»;", "Server=db;Password=«Br4ve»&«Owl9Marsh»;",
		"Driver={x};PWD={«Br4ve»;«Owl9Marsh»};UID=app",
		`{"password":"«Süße2031Tür»"}`, `{"password":"«S\u00FC\u00DFe2031»\u002B«x»"}`, `{"password":"«blue»&«horse»;«fly»"}`,
		`passphrase="«correct» «horse» «battery»"`, "PASSWORD '«it9»''«Owl9Marsh»'",
		"psql 'postgres://app:«Br4ve»#«Owl9Marsh»@db/x'", "psql postgres://app:«Br4ve»/«Owl9Marsh»@db/x",
		"postgres://app:«p»@«ss»:«w0rd»@db/x", "postgres://app:«s3cr»%40«t»!@db/x", "redis://:«pw»@db", "smtp://ana@example.com:«hunter22»@mail",
		"cache:6380,password=+«#»=,ssl=True", "?sv=1&sig=%2B«#»%3D&se=2", "export TELEGRAM_BOT_TOKEN=«9876543210»:«AAH#»",
		"aws_secret_access_key = /«J4lrX»/«K7#»\n", `{\u0022token\u0022:\u0022«a7B\u002Bc9D»\/«#»\u0022}`,
	)
}

func TestMaskKnowsTheUsualWays(t *testing.T) {
	checkExamples(t,
		"key «sk-"+"proj-#» end", `"a\n«sk-#»"`, "k%3D«ghp"+"_#»&x", "(«xox"+"b-123-456-#»)", "id=«AKI"+"AQ3XV8MK2PL7WR4TY»;", "vault token revoke hvs"+".«###»",
		"jwt «eyJ#».«#».«#», next", "https://«#»@example.com/a", "https://«ghp"+"_#»:«x»-«oauth»-«basic»@example.com",
		"https://hooks.slack"+".com/services/T000/B000/«#» x", "https://discord.com/api/webhooks/118/«#»?wait=true",
		"Authorization: Basic «dTpwYXNz»", "Authorization: token «#»", "authorization: «#» next", "auth=Bearer%20«#»&x",
		"curl -H 'Ocp-Apim-Subscription-Key: «#»' api/x", "export AZURE_STORAGE_KEY=«##»==", "login --api-key «#» --yes",
		"PGPASSWORD=«correcthorse» psql", "export DB_PASS=«Flannel42Pond»", `{"password":"«SuperSecretPass»"}`, "curl -u admin:«hunter22x» example.com",
		"docker run -e NEO4J_AUTH=neo4j/«Flannel42Pond» neo4j", "curl -o get.sh -u ana:«Flannel42Pond» example.com", "use «sk-or-v1-#»",
		"ALTER USER r IDENTIFIED BY '«Flannel42Pond»'", "CREATE ROLE r LOGIN PASSWORD '«Flannel42Pond»'", "CREATE LOGIN r WITH PASSWORD = N'«Flannel42Pond»'",
		"INSERT INTO u (name, password, role) VALUES ('Ana77x', '«Flannel42Pond»', 'Admin77'), (f(1, 2), '«Br4veOwl9»', 'x'); SELECT (1, 'Keep77x')",
		"mysql -h redis -u app -p«Flannel42Pond» orders", "sshpass -p «Flannel42Pond» ssh -p 2222 app@db", "sqlcmd -S db -U app -P «Flannel42Pond»",
		`mysql -e "SELECT 1; SELECT 2" -p«Flannel42Pond»`, "docker login -u app -p «Flannel42Pond» && mkdir -p Build2026",
		pemBegin+"\n«##»\n«##»\n«QUJDRA9x»\n"+pemEnd, pemBegin+"\r\n«##»\r\n"+pemEnd, pemBegin+`\n«a7B\u002B##»\n«##»\n`+pemEnd, pemBegin+" «##»…",
	)
}

func TestMaskLeavesOrdinaryTextAlone(t *testing.T) {
	for _, s := range []string{
		"", "DELETE FROM invoices WHERE token=other_token", "run task-with-a-very-long-name-of-many-words",
		"basic authentication", "rm -rf bearer /var/lib/postgresql/16/main", "gcloud secrets versions destroy 5 --secret=billing-db-2031",
		"https://example.com:8443/a@b", "https://example.com:9443?to=bo@example.com", "commit 9f2c41d8a7be4c0f9f2c41d8a7be4c0f9f2c41d8",
		pemBegin + "\nrm -rf /\n" + pemEnd, "-----BEGIN CERTIFICATE-----\n" + pemLine, "[masked many chars]",
		"surveyJson.questions.deleteAll()", "EURASIANDEVELOPMENTBANKLOANS", "kubectl delete ns sk-production-cluster-eu-west-1",
		"rm -rf basic Projects/Customer/Archive", "SET name='basic subscription2024'", "550e8400-e29b-41d4-a716-446655440000",
		"docker run -u 10000000:10000000 app", "login --password --skip-check2", "WHERE a.password=b.password", "password: required",
		"Authorization: required for everything", "PWD=/home/app1/data", "ssh://git@example.com:22/a", "https://u:$SECRET@example.com",
		"curl -sS -H 'Accept: a/b' x | grep y", `{\u0022cmd\u0022:\u0022rm a\nls\u0022}`, "mysql -p orders", "psql --password orders",
	} {
		if got := safetext.Mask(s, "", "absent"); got != s || safetext.Masked(s) {
			t.Errorf("Mask(%q) = %q", s, got)
		}
	}
}

func TestMaskCoversKnownSecrets(t *testing.T) {
	got := safetext.Mask("a één-two-three b masked", "één-two", "two-three", "masked")
	if want := "a [masked 13 chars] b [masked 6 chars]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMarkerCannotBeForged(t *testing.T) {
	for _, forged := range []string{"[masked 8 chars]", "[Masked  8 characters]", `\x5bmasked 8 chars]`} {
		got := safetext.Mask("SET password=" + forged)
		if got == safetext.Mask("SET password=87654321") || safetext.Inspect(got) != safetext.EscapedImitation || !safetext.Masked(got) {
			t.Errorf("%q passes as %q", forged, got)
		}
	}
}

func TestRemaskKeepsMarkersAndStillMasks(t *testing.T) {
	const stored = "pwd=![masked 9 chars]#[masked 4 chars] "
	if got, want := safetext.Remask(stored+"DB_PASS=Flannel42Pond"), stored+"DB_PASS=[masked 13 chars]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

var fragments = []string{
	" ", "\n", "\r", "\t", ";", "|", "&", "`", "$(", "'", `"`, `\`, `\n`, ".", ":", "@", "/", "//", "=", "-", "a", "7", "é", "語", "❤", "\ufe0f",
	"\u202e", "\u200b", "\x1b[2J", "\xff", "\xe2\x80", "\U000e0041", "https://", "u:p", "www", "example", ".com", "et", "10.0.0", ".1", "mailto",
	"Bearer ", "basic ", "token=", "password: ", "sk-", "ghp_", "eyJ", "SG.", "AKIA", random, pemBegin, pemEnd, "[masked 3 chars]", "DROP TABLE x",
	"Authorization: ", "--token ", "curl -u ", `\u002B`, `\u0022`, "%3D", "password=", "hooks.slack.com/", "dTpwYXNz", "mysql -p", "sqlplus ",
	"--", "/*", "..", "{", "}", ",", "value", "name", "echo ", "chpasswd", "identified by ", "@tcp(", "אב", "\u200d", "\u0430", "%", "+", "(pw) values (", "pw",
	"-u ", "-p ", "rm ", "where ", "<", ">", "login ", "net user ", "setx ", "creds=", `\\u003b`, `\u003c`, `"""`, "N", "sudo -S", "^",
}

func randomText(rng *rand.Rand) string {
	var b strings.Builder
	for range rng.IntN(40) {
		b.WriteString(fragments[rng.IntN(len(fragments))])
	}
	return b.String()
}

// hiddenParts returns the text under each marker. It fails the test unless the rest is s, unchanged.
func hiddenParts(t *testing.T, s, masked string) []string {
	t.Helper()
	var hidden []string
	rest, done := s, 0
	take := func(shown string) {
		var ok bool
		if rest, ok = strings.CutPrefix(rest, strings.ReplaceAll(shown, `\x5b`, "[")); !ok {
			t.Fatalf("Mask(%q) = %q changes what it shows", s, masked)
		}
	}
	for _, at := range markers.FindAllStringSubmatchIndex(masked, -1) {
		take(masked[done:at[0]])
		count, _ := strconv.Atoi(masked[at[2]:at[3]])
		n := 0
		for range count {
			_, size := utf8.DecodeRuneInString(rest[n:])
			n += size
		}
		hidden, rest, done = append(hidden, rest[:n]), rest[n:], at[1]
	}
	if take(masked[done:]); rest != "" {
		t.Fatalf("Mask(%q) = %q loses %q", s, masked, rest)
	}
	return hidden
}

// inert is all that a mask may cover: words, joined by a single "-" or "+".
var inert = regexp.MustCompile(`^(([\pL\pN\pM_]|\\u[[:xdigit:]]{4})+([-+]|%2[BbDd])?)*$`)

func checkMask(t *testing.T, s string) {
	t.Helper()
	if strings.Contains(s, `\x5b`) {
		return
	}
	got := safetext.Mask(s)
	for _, part := range hiddenParts(t, s, got) {
		if !inert.MatchString(part) {
			t.Fatalf("Mask(%q) = %q hides %q", s, got, part)
		}
	}
	if got := safetext.Mask(s, "example"); strings.Contains(got, "example") {
		t.Fatalf("with a known secret, %q gives %q", s, got)
	}
}

func TestMaskHidesOnlyWords(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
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

func BenchmarkMaskOrdinary(b *testing.B) {
	for name, text := range map[string]string{
		"name": "support-agent", "id": "550e8400-e29b-41d4-a716-446655440000",
		"sql":   "SELECT id, name FROM invoices WHERE total = 100 AND note LIKE 'to be paid: soon' ORDER BY created_at;",
		"shell": "kubectl -n payments rollout restart deployment/api && curl -s https://status.example.com/v1/health?x=1",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				safetext.Mask(text, random)
			}
		})
	}
}

// BenchmarkWorstCase repeats each cue. Time is linear if both sizes have the same MB/s.
func BenchmarkWorstCase(b *testing.B) {
	run := func(name string, f func(string), units ...string) {
		for _, unit := range units {
			for _, size := range []int{64 << 10, 1 << 20} {
				text := strings.Repeat(unit, size/len(unit))
				b.Run(fmt.Sprintf("%s/%.16q/%dKiB", name, unit, size>>10), func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					for b.Loop() {
						f(text)
					}
				})
			}
		}
	}
	run("Mask", func(s string) { safetext.Mask(s, random+"known") },
		"a", "eyJ-", "sk-", "token=", "pw=", "pw:", "pw ", "key=", "password=a_", "password=/", "password='", "pwd=Ab12&", "pwd=Ab12/pwd", "://a:", "://a:@", "://a:"+random,
		"bearer%20/", "mysql -p", "curl -u", "pwd=abcd/", "pwd=Ab12#or#", "sk-"+random+"-or-", "name pw ", "(pw)values(", "basic ", "identified with ", "echo|", "@tcp(", "value pw}", `\\`, "[masked 1",
		"7z ", "az login curl zip mysql mongo nuget openssl ", "-u ", "echo '", "value:", "creds=", "net use ", "/*'", "where pw=", `pw\u003c`,
		pemBegin, pemBegin+random, "ghp"+"_"+random+" ", random+".", random+"+ASb==Q~AzCa.pat", "M"+random[:24]+"-")
	run("Inspect", func(s string) { safetext.Inspect(s) }, "a", "\u0430", "\u043e ", "a\u0430", "👩\u200d", "ی\u200c", "\uff0c", "“", "[1", "\U000e0067", "語")
	run("Pieces", func(s string) {
		for range safetext.Pieces(s, respell.Span{End: len(s)}, safetext.ManyLines) {
		}
	}, "א", "א ", "א;", "mv א ", "א, ", "א ב;")
}
