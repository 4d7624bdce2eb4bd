package auditlog_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/cli/auditlog"
	"gaterelay/internal/store/history"
)

func TestASearchReadsTheWholeDecodedCall(t *testing.T) {
	padding := strings.Repeat("lorem ", 2000)
	for _, c := range []struct {
		search auditlog.Search
		in     approval.Question
		found  bool
	}{
		{"acme", approval.Question{Preview: padding + "ACME" + padding}, true},
		{"Müller & Söhne", approval.Question{Preview: `{"to":"M\u00FCller \u0026 S\u00f6hne"}`}, true},
		{"mu\u0308ller", approval.Question{Preview: `{"to":"M\u00dcLLER", "cut`}, true},
		{"müller", approval.Question{Preview: `{"body":"{\"to\":\"M\\u00fcller\"}"}`}, true},
		{`"amount": 20`, approval.Question{Preview: `{"amount"  :20}`}, true},
		{"acme corp", approval.Question{Network: &approval.Network{Host: "example.com", Path: "/acme%20corp"}}, true},
		{"example.com:443/a", approval.Question{Network: &approval.Network{Host: "example.com", Port: 443, Path: "/a"}}, true},
		{"acme", approval.Question{Findings: []approval.Finding{{Detail: "Pays Acme."}}}, true},
		{"a%e", approval.Question{Preview: "acme"}, false},
		{"aB3xaB3x", approval.Question{Preview: "ghp" + "_" + strings.Repeat("aB3x", 9)}, false}, // stored unmasked by the first release
	} {
		entry, rows := decided, 0
		entry.About = about(c.in)
		for _, err := range c.search.Events(repeat(entry, 2, nil)) {
			check(t, err)
			rows++
		}
		for _, err := range c.search.Requests(repeat(*entry.About, 1, nil)) {
			check(t, err)
			rows++
		}
		if want := map[bool]int{true: 3}[c.found]; rows != want {
			t.Errorf("%q: got %d rows, want %d", c.search, rows, want)
		}
	}
}

func TestTheLogGivesACallAsSentAndDecoded(t *testing.T) {
	for sent, want := range map[string]string{
		`{"to": "M\u00fcller \u003cm@example.com\u003e"}`: `{"to":"Müller <m@example.com>"}`,
		`{"note":"x\u0022,\u0022amount\u0022:\u00221"}`:   `{"note":"x\",\"amount\":\"1"}`,
		`{"to":"M\u00fcl`: `{"to":"Mül`,
		`{"to": "ana"}`:   "",
		`dir C:\users`:    "",
	} {
		entry := decided
		entry.About = about(approval.Question{Preview: sent})
		var got struct{ Preview, Decoded string }
		check(t, json.Unmarshal([]byte(printed(t, auditlog.JSONL, entry)), &got))
		equal(t, []string{got.Preview, got.Decoded}, []string{sent, want})
		if table := printed(t, auditlog.Table, entry); !strings.Contains(table, want) {
			t.Errorf("the table lacks %s: %s", want, table)
		}
	}
}

func TestTheLogOfEventsWithNoRequestAndOfAPressInBulk(t *testing.T) {
	loaded := history.Entry{Event: approval.Event{At: now, Kind: approval.EventPolicyLoaded, Detail: "3fa94c0be217"}, About: &approval.Request{}}
	equal(t, strings.Fields(strings.Split(printed(t, auditlog.Table, loaded), "\n")[1]),
		strings.Fields("2026-03-04T05:06:07Z - - - - - policy_loaded - - 3fa94c0be217 -"))
	bulk := decided
	bulk.Calls, bulk.Detail = 7, "OPS-1"
	for format, want := range map[auditlog.Format]string{auditlog.Table: "one press for 7 calls: OPS-1", auditlog.JSONL: `"calls":7}`, auditlog.CSV: ",7\n"} {
		if got := printed(t, format, bulk); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %s", format, want, got)
		}
	}
}
