package safetext_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"gaterelay/internal/safetext"
)

func TestEscapeRevealsHiddenCharacters(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[31m": `\x1b[31m`, "a\rb\x00\x7f": `a\rb\x00\x7f`, "\u009b": `\u009b`, "\u202e\u2066": `\u202e\u2066`,
		"\u200b\u200d\ufeff\u00ad": `\u200b\u200d\ufeff\u00ad`, "\U000e0041": `\U000e0041`, "a\ufe0f\U000e0100": `a\ufe0f\U000e0100`,
		"❤\ufe0f\ufe0f": "❤\ufe0f" + `\ufe0f`, "\u3164\u115f\u2800": `\u3164\u115f\u2800`, "\u2028\u2029": `\u2028\u2029`, "\xff\xe2\x80": `\xff\xe2\x80`,
	} {
		if got := safetext.Escape(in); got != want || !safetext.Hidden(in) {
			t.Errorf("Escape(%q) = %q, want %q; Hidden = %v", in, got, want, safetext.Hidden(in))
		}
	}
	const ordinary = "café e\u0301 日本語。\u3000한글 مرحبا 🙂 👍🏽 ❤\ufe0f \ufffd\n\tend"
	if got := safetext.Escape(ordinary); got != ordinary || safetext.Hidden(ordinary) {
		t.Errorf("ordinary text became %q", got)
	}
}

func TestCellIsInert(t *testing.T) {
	for in, want := range map[string]string{
		"": "", "a\tb\n": `a\tb\n`, "=1+1": "'=1+1", "  @SUM(A1)": "'  @SUM(A1)", "-2": "'-2", "+x": "'+x", "＝1": `\uff1d1`, "＝語": "'＝語", "\t=1": `\t=1`,
		"a;=1+1; @b": "a;'=1+1;' @b", "a; b-c": "a; b-c",
	} {
		if got := safetext.Cell(in); got != want {
			t.Errorf("Cell(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLineDefangs(t *testing.T) {
	for in, want := range map[string]string{
		"https://docs.example.com/a": "https[:]//docs[.]example[.]com/a",
		"slack://open":               "slack[:]//open",
		"MAILTO:ana@example.org":     "MAILTO[:]ana[@]example[.]org",
		"EVIL.COM-x evil.co.za":      "EVIL[.]COM-x evil[.]co[.]za",
		"www.unlisted db.internal":   "www[.]unlisted db[.]internal",
		"host.unlisted/path":         "host[.]unlisted/path",
		"192.0.2.10:80":              "192.0.2[.]10:80",
		"evil。com пример.рф":         "evil[。]com пример[.]рф",
		"a.xn--p1ai run.sh":          "a[.]xn--p1ai run[.]sh",
	} {
		if got := safetext.Line(in, 200); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
	const readable = "schema.table main.go ./a.json v1.2.3 3.14 e.g. Done. 12:30 file: x::text 終わり。次"
	if got := safetext.Line(readable, 200); got != readable {
		t.Errorf("readable text became %q", got)
	}
}

func TestCutKeepsHeadAndTail(t *testing.T) {
	long := "SELECT 1 " + strings.Repeat("é", 500) + "; DROP TABLE x"
	if got, want := safetext.Line(long, 63), "SELECT 1 éééééééééé [489 chars cut] é; DROP TABLE x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := safetext.Code("1\n2\n3\n4\n5\n6\n7\n8", 100, 4).Text, "1\n2\n[11 chars cut]\n8"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := safetext.Line("a\nb", 24), `a\nb`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAroundKeepsTheHeadAndThePartThatDiffers(t *testing.T) {
	pad := strings.Repeat("make all; ", 20)
	a, b := "sudo "+pad+"rm /srv/main; "+pad, "sudo "+pad+"rm /srv/mail; "+pad
	part, _ := safetext.Difference(a, b)
	if got, want := safetext.Around(a, part, 80).Text, "sudo make all;  [190 chars cut] rm /srv/main; make all; make all [182 chars cut]"; part.In(a) != "main" || got != want {
		t.Errorf("%q differs, in %q, want %q", part.In(a), got, want)
	}

	rng := rand.New(rand.NewPCG(9, 10))
	for range 3000 {
		start, end, maxBytes := randomText(rng), randomText(rng), 24+rng.IntN(200)
		a, b := start+randomText(rng)+end, start+randomText(rng)+end
		inA, inB := safetext.Difference(a, b)
		if a[:inA.Start]+inB.In(b)+a[inA.End:] != b {
			t.Fatalf("%q and %q differ elsewhere than at %v and %v", a, b, inA, inB)
		}
		for _, got := range []string{safetext.Around(a, inA, maxBytes).Text, safetext.Path(a, inA, maxBytes).Text} {
			if len(got) > maxBytes || strings.ContainsAny(got, "\n\x1b\u202e") || liveAddress.MatchString(got) {
				t.Fatalf("around %v of %q, in %d bytes: %q", inA, a, maxBytes, got)
			}
		}
	}
}

var (
	cutMarker   = regexp.MustCompile(`[ \n]\[(\d+) chars cut\][ \n]`)
	liveAddress = regexp.MustCompile(`(?i)[a-z][a-z0-9]+://\S|[a-z]://[a-z]|\bwww\.[a-z0-9]`)
	liveLink    = regexp.MustCompile(`(?i)://|[a-z0-9]\.com($|[^a-z])|www\.[a-z]|\d\.\d+\.\d+\.\d|mailto:[a-z]`)
)

func TestCutNeverMakesALinkOrSplitsAnEscape(t *testing.T) {
	text := strings.Repeat("evil.comet \u202e", 20)
	restore := strings.NewReplacer("[.]", ".", `\u202e`, "\u202e")
	for maxBytes := 24; maxBytes < 300; maxBytes++ {
		got := safetext.Line(text, maxBytes)
		parts := cutMarker.Split(restore.Replace(got), 2)
		cut, _ := strconv.Atoi(cutMarker.FindStringSubmatch(got)[1])
		if liveLink.MatchString(got) || !strings.HasPrefix(text, parts[0]) || !strings.HasSuffix(text, parts[1]) ||
			utf8.RuneCountInString(parts[0]+parts[1])+cut != utf8.RuneCountInString(text) {
			t.Fatalf("Line(…, %d) = %q", maxBytes, got)
		}
	}
}

func checkShown(t *testing.T, s string, size uint16, lines uint8) {
	t.Helper()
	maxBytes, maxLines := 24+int(size), 1+int(lines)
	got := safetext.Code(s, maxBytes, maxLines).Text
	if len(got) > maxBytes || strings.Count(got, "\n") >= maxLines || strings.ContainsAny(got, "\r\x1b\u202e\u200b") || liveAddress.MatchString(got) {
		t.Fatalf("Block(%q, %d, %d) = %q", s, maxBytes, maxLines, got)
	}
	if len(got) < len(s)-strings.Count(s, "\r") && !cutMarker.MatchString(got) {
		t.Fatalf("Block(%q, %d, %d) = %q cuts silently", s, maxBytes, maxLines, got)
	}
	escaped := safetext.Escape(s)
	if strings.ContainsAny(escaped, "\x1b\u202e\u200b") || safetext.Hidden(s) != (escaped != s) || strings.ContainsAny(safetext.Flat(s), "\n\t") {
		t.Fatalf("Escape(%q) = %q", s, escaped)
	}
}

func TestShownTextProperties(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		checkShown(t, randomText(rng), uint16(rng.IntN(300)), uint8(rng.IntN(6)))
	}
}

func FuzzBlock(f *testing.F) {
	rng := rand.New(rand.NewPCG(7, 8))
	for i := range uint8(30) {
		f.Add(randomText(rng), uint16(i)*7, i%5)
	}
	f.Fuzz(checkShown)
}

func BenchmarkBlock(b *testing.B) {
	text := strings.Repeat("GET https://docs.example.com/a\u200b\n", 1<<15)
	for b.Loop() {
		safetext.Code(text, 1000, 12)
	}
}

func BenchmarkCode(b *testing.B) {
	for name, text := range map[string]string{
		"name": "support-agent", "url": "GET https://docs.example.com/guides/4411/section-52",
		"sql":   "DELETE FROM invoices WHERE customer_id = 4411 AND status <> 'paid';\nUPDATE ledger SET total = 0 WHERE batch = 52;",
		"shell": "kubectl -n payments rollout restart deployment/api && curl -s https://status.example.com/v1/health?x=1",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				safetext.Code(text, 1000, 12)
			}
		})
	}
}
