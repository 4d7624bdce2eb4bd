package safetext_test

import (
	"strings"
	"testing"

	"gaterelay/internal/safetext"
)

func TestLookAlikesAreMarked(t *testing.T) {
	for in, want := range map[string]string{
		"https://p\u0430ypal.com":             `https://p\u0430ypal.com`,
		"DROP TABLE \u043erders":              `DROP TABLE \u043erders`,
		"ad\u043cin":                          `ad\u043cin`,
		"pr\u03bfd":                           `pr\u03bfd`,
		"g\u0585ogle":                         `g\u0585ogle`,
		"ls /\u0441\u0440\u0440":              `ls /\u0441\u0440\u0440`,
		"https://\u0430\u0440\u0435.com тут":  `https://\u0430\u0440\u0435.com тут`,
		"пpивет":                              `п\u0070ивет`,
		"https://g\u0131thub.com":             `https://g\u0131thub.com`,
		"lo\u0261in \uff52m \U0001d41a":       `lo\u0261in \uff52m \U0001d41a`,
		"a\u00a0b\u202fc\u205fd\u1680\u3000e": `a\u00a0b\u202fc\u205fd\u1680\u3000e`,
		"a\u2215b c\u037e d\uff1b e\u2024f":   `a\u2215b c\u037e d\uff1b e\u2024f`,
		"rm \u2013rf prod\u2010db":            `rm \u2013rf prod\u2010db`,
		"echo ‘a; reboot’":                    `echo \u2018a; reboot’`,
	} {
		if got := safetext.Escape(in); got != want || safetext.Inspect(in) != safetext.EscapedLookAlike || !safetext.Deceptive(in) {
			t.Errorf("Escape(%q) = %s, want %s; changes %b", in, got, want, safetext.Inspect(in))
		}
	}
}

func TestOrdinaryWritingIsLeftAlone(t *testing.T) {
	for _, s := range []string{
		"Я с тобой, а он у окна.", `"строка\nПривет %sмир"`, "отчет.txt user_имя PDF-файл", "Η γάτα και ο σκύλος", "10 μs, Δt, 5 kΩ, α = 0.05",
		"Işık kapalı", "cœur Ærø Größe naïve Việt nº 1ª", "Hawaiʻi пʼять", "don’t “quote” – 3–5 × 2 … m² ½ €5 ™ a — b", "├── src │ ✓ → ➕",
		"APIキーを削除（ＡＢＣ１２３）：完了！", "你好，world。删除API密钥？", "서버API를", "שלום, עולם", "مرحبا، ١٥ ملفًا؟", "नमस्ते। १०", "สวัสดี ๑๐", "Բարեւ։",
	} {
		if got := safetext.Escape(s); got != s || safetext.Deceptive(s) {
			t.Errorf("Escape(%q) = %s", s, got)
		}
	}
}

// A reviewer sees these as they are, but no rule approves them.
func TestJoinersInTheirPlaceAreSpelling(t *testing.T) {
	for _, s := range []string{
		"👩\u200d💻", "👨\u200d👩\u200d👧\u200d👦", "🧑🏽\u200d🚀", "🏳\ufe0f\u200d🌈", "🏃\u200d♀\ufe0f", "1\ufe0f\u20e3", "‼\ufe0f", "ℹ\ufe0f", "☺\ufe0e",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", "می\u200cروم", "کتاب\u200cها", "روز\u200cها", "क्\u200dष", "ന്\u200d ", "র\u200d্য", "葛\U000e0100", "a\r\nb",
	} {
		if got := safetext.Escape(s); got != s || safetext.Hidden(s) || !safetext.Deceptive(s) {
			t.Errorf("Escape(%+q) = %s; Deceptive = %v", s, got, safetext.Deceptive(s))
		}
	}
}

func TestJoinersOutOfPlaceAreHidden(t *testing.T) {
	for _, s := range []string{
		"a\u200db", "a\u200cb", "👩\u200d", "👩\u200da", "👩\u200d\u200d💻", "👩\u200c💻", "می\u200c\u200cروم", "می\u200c rm", "a\u094d\u200db", "1\ufe0f", "😀\ufe01",
		"😀\U000e0100", "葛\U000e0100\U000e0100", "葛\U000e0170", "🏴\U000e0072\U000e006d\U000e007f", "a\rb", "a\r\r\nb", "echo \\\r\nreboot",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f\U000e0041",
	} {
		if !safetext.Inspect(s).Has(safetext.EscapedHidden) || !safetext.Deceptive(s) {
			t.Errorf("%+q passes as %q", s, safetext.Escape(s))
		}
	}
}

func TestCodeDefangsOnlyAddresses(t *testing.T) {
	for in, want := range map[string]string{
		"ftp://u:[masked 4 chars]!@a.example/b.sh":    "ftp[:]//u:[masked 4 chars]!@a[.]example/b.sh",
		"curl https://docs.example.com/run.sh?a=b.io": "curl https[:]//docs[.]example[.]com/run.sh?a=b.io",
		"see www.example.com. Or mailto:a@b.org":      "see www[.]example[.]com. Or mailto[:]a@b[.]org",
		"pg://u:[masked 4 chars]@db.example.com/a.b":  "pg[:]//u:[masked 4 chars]@db[.]example[.]com/a.b",
		`"http://a.io\nrm b.py"`:                      `"http[:]//a[.]io\nrm b.py"`,
		"http://http://a":                             "http[:]//http[:]//a",
		"SELECT T1.name, u.id FROM a.co u":            "",
		`grep '\.sh$' *.py 10.0.0.1 a@b.com awww.so`:  "",
		"sed s://:/: host.com/path":                   "",
	} {
		got := safetext.Code(in, 200, 1)
		if want == "" && got != (safetext.Excerpt{Text: in}) || want != "" && (got.Text != want || !got.Changes.Has(safetext.Defanged)) {
			t.Errorf("Code(%q) = %+v, want %q", in, got, want)
		}
	}
}

func TestRightToLeftWordsAreIsolated(t *testing.T) {
	brackets := strings.NewReplacer("\u2067", "«", "\u2068", "‹", "\u2069", "»")
	for _, want := range []string{
		"say «שלום» «עולם», «יש» 3 «קבצים».",
		"WHERE a = '«אב»' OR '«גד»' < 5",
		"«אב» > «גד»; «הו»/«זח».«טי» 10",
		"mv «אב» «גד»",
		"«می\u200cروم»",
		"«١» < «٢»",
	} {
		in := strings.NewReplacer("«", "", "»", "").Replace(want)
		if got := brackets.Replace(safetext.Code(in, 200, 1).Text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got, want := brackets.Replace(safetext.Prose("לא (today)!\nno", 200, 5).Text), "‹לא (today)!»\nno"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACutSplitsNoMaskAndRevealsNoSpelling(t *testing.T) {
	text := strings.Repeat("a=[masked 12 chars] 👩\u200d💻 сор и мусор\r\n", 20)
	for maxBytes := 24; maxBytes < 300; maxBytes++ {
		got := safetext.Code(text, maxBytes, 6)
		if strings.Count(got.Text, "[") != strings.Count(got.Text, "]") || got.Changes&^safetext.MaskedSecret != safetext.CutToFit {
			t.Fatalf("Code(…, %d) = %+v", maxBytes, got)
		}
	}
}
