package record_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gaterelay/internal/store/record"
)

type label string

type sample struct {
	Text    string
	Label   label
	List    []string
	At      time.Time
	Wait    time.Duration
	Digest  [4]byte
	Count   int64
	Nested  *sample
	Skipped string `json:"-"`
}

// These records are database format 2, so each must read and write as it does here.
func TestStoredForms(t *testing.T) {
	for stored, value := range map[string]sample{
		`{}`:                                      {},
		`{"Text":"é<\u0000\"\n"}`:                 {Text: "é<\x00\"\n"},
		`{"Text":{"Bytes":"Yf8="}}`:               {Text: "a\xff"},
		`{"Wait":60000000000}`:                    {Wait: time.Minute},
		`{"Digest":"AQIDBA=="}`:                   {Digest: [4]byte{1, 2, 3, 4}},
		`{"Count":9223372036854775807}`:           {Count: 1<<63 - 1},
		`{"Nested":{}}`:                           {Nested: &sample{}},
		`{"At":[253402301099,5]}`:                 {At: time.Date(10000, 1, 1, 0, 4, 59, 5, time.UTC)},
		`{"At":"2026-03-04T05:06:07.000000008Z"}`: {At: time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC)},
		`{"At":"2026-03-04T05:06:07+01:00"}`:      {At: time.Date(2026, 3, 4, 5, 6, 7, 0, time.FixedZone("", 3600))},
		`{"Label":{"Bytes":"/w=="},"List":["ok",{"Bytes":"7aCA"}],"At":[253402301099,0]}`: {
			Label: "\xff", List: []string{"ok", "\xed\xa0\x80"}, At: time.Date(10000, 1, 1, 0, 4, 59, 0, time.UTC),
		},
	} {
		if got, err := record.Encode(&value); err != nil || string(got) != stored {
			t.Errorf("wrote %s, %v; want %s", got, err, stored)
		}
		var got sample
		if err := record.Decode([]byte(stored), &got); err != nil || !cmp.Equal(got, value) || got.At.Location() != time.UTC {
			t.Errorf("read %s as %+v, %v", stored, got, err)
		}
	}
}

func TestAnyBytesSurvive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", "\xc3", "\xff", "\x00", "\ufffd", "\u2028", `"`, `\`, `{"Bytes":"YQ=="}`, "😀", "\xf0\x9f"}
	text := func() (s string) {
		for range random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 2000 {
		want := sample{Text: text(), Label: label(text()), List: []string{text(), text()}, Nested: &sample{Text: text()}}
		stored, err := record.Encode(&want)
		var got sample
		if err != nil || record.Decode(stored, &got) != nil || !cmp.Equal(got, want) {
			t.Fatalf("%#v came back as %#v through %s, %v", want, got, stored, err)
		}
	}
}

func TestUnknownNamesAreIgnoredAndDamageIsNot(t *testing.T) {
	var got sample
	if err := record.Decode([]byte(`{"Later":{"a":[1]},"Text":"x","Skipped":"y"}`), &got); err != nil || !cmp.Equal(got, sample{Text: "x"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, damaged := range []string{``, `{"Text":"x"`, `{"Text":1}`, `{"Text":{"a":1}}`, "{\"Text\":\"\xff\"}", `{}{}`, `{"At":"then"}`, "\x04id"} {
		if record.Decode([]byte(damaged), new(sample)) == nil {
			t.Errorf("%q was read", damaged)
		}
	}
}
