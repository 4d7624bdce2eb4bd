package store

import (
	"cmp"
	"strings"

	"gaterelay/internal/store/record"
	"gaterelay/relay"
)

// secretsRecord is a request's Secrets before they are sealed. Most of them repeat the
// review URL or a part of it, which is stored only once.
type secretsRecord struct {
	relay.Secrets // without a Link that is the ReviewURL, or what is placed below
	// The ReviewURL begins with so many bytes of DecisionURL, and ends with so many of Token.
	URLBytes, TokenBytes uint
}

func newSecretsRecord(s relay.Secrets) secretsRecord {
	r := secretsRecord{Secrets: s}
	if s.Link == s.ReviewURL {
		r.Link = ""
	}
	if strings.HasPrefix(s.ReviewURL, s.DecisionURL) {
		r.DecisionURL, r.URLBytes = "", uint(len(s.DecisionURL))
	}
	if strings.HasSuffix(s.ReviewURL, s.Token) {
		r.Token, r.TokenBytes = "", uint(len(s.Token))
	}
	return r
}

// decodeSecrets reads a secretsRecord, and reports whether it could.
func decodeSecrets(plain []byte) (_ relay.Secrets, ok bool) {
	var r secretsRecord
	if record.Decode(plain, &r) != nil || max(r.URLBytes, r.TokenBytes) > uint(len(r.ReviewURL)) {
		return relay.Secrets{}, false
	}
	r.Link = cmp.Or(r.Link, r.ReviewURL)
	r.DecisionURL = cmp.Or(r.DecisionURL, r.ReviewURL[:r.URLBytes])
	r.Token = cmp.Or(r.Token, r.ReviewURL[uint(len(r.ReviewURL))-r.TokenBytes:])
	return r.Secrets, true
}
