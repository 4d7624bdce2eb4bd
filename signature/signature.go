// Package signature checks that a request proves knowledge of a shared secret.
//
// Gate does not document how it sends its SharedSecret, so two forms count: the
// secret as a header's value, bare or after "Bearer ", and the HMAC-SHA256 of
// the raw body, in hex or base64, with or without "sha256=". The URL never counts.
package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"iter"
	"net/http"
	"strings"
)

type digest = [sha256.Size]byte

// Form is the way in which a header proves a secret.
type Form int

// The forms of a proof.
const (
	Bare   Form = iota // the value is the secret
	Bearer             // the value is "Bearer " and the secret
	HMAC               // the value is the body's HMAC, so the secret itself was not sent
)

// Proof says which header proved which secret, and in what form.
type Proof struct {
	Header   string
	Form     Form
	Secret   string
	Previous bool // the secret is not the current one
}

// String names the header only, so that printing a Proof leaks nothing.
func (p Proof) String() string { return p.Header }

// Verifier checks requests against a set of secrets; there are two while one is being
// rotated. Its comparisons take constant time, and it is safe for concurrent use.
type Verifier struct {
	// OnPrevious, if set before the first use, is called each time that a request proves a
	// secret other than the current one.
	OnPrevious func()

	header  string
	secrets []secret
}

type secret struct {
	text     string
	previous bool
	// hash is compared in place of text, so that timing reveals not even its length.
	hash digest
}

// New returns a Verifier that looks in the named header, or in all of them if
// header is empty. The current secret comes first. It skips empty secrets, and with
// none it accepts nothing.
func New(header string, secrets ...string) *Verifier {
	v := &Verifier{header: http.CanonicalHeaderKey(header)}
	for i, text := range secrets {
		if text != "" {
			v.secrets = append(v.secrets, secret{text, i > 0, sha256.Sum256([]byte(text))})
		}
	}
	return v
}

// Header looks for a secret sent as a header's value. It needs no body.
func (v *Verifier) Header(h http.Header) (Proof, bool) {
	var proof Proof
	for name, value := range v.values(h) {
		v.compare(&proof, name, Bare, value)
		if token, ok := cutPrefixFold(value, "Bearer "); ok {
			v.compare(&proof, name, Bearer, strings.TrimLeft(token, " "))
		}
	}
	return v.conclude(proof)
}

// compare records a proof if value is one of the secrets. It always tries them all.
func (v *Verifier) compare(proof *Proof, name string, form Form, value string) {
	hash := sha256.Sum256([]byte(value))
	for _, s := range v.secrets {
		if subtle.ConstantTimeCompare(hash[:], s.hash[:]) == 1 {
			proof.record(Proof{name, form, s.text, s.previous})
		}
	}
}

// MaybeSigned reports whether some header has the form of an HMAC. If none has,
// Body cannot succeed and the body is not worth reading.
func (v *Verifier) MaybeSigned(h http.Header) bool {
	for _, value := range v.values(h) {
		if _, ok := decodeMAC(value); ok {
			return true
		}
	}
	return false
}

// Body looks for the body's HMAC in the headers. It hashes the body once per
// secret, however many headers there are.
func (v *Verifier) Body(h http.Header, body []byte) (Proof, bool) {
	var proof Proof
	for _, s := range v.secrets {
		mac := hmac.New(sha256.New, []byte(s.text))
		mac.Write(body)
		want := mac.Sum(nil)
		for name, value := range v.values(h) {
			if got, ok := decodeMAC(value); ok && hmac.Equal(got, want) {
				proof.record(Proof{name, HMAC, s.text, s.previous})
			}
		}
	}
	return v.conclude(proof)
}

// conclude reports whether a search found a proof.
func (v *Verifier) conclude(proof Proof) (Proof, bool) {
	if proof.Previous && v.OnPrevious != nil {
		v.OnPrevious()
	}
	return proof, proof.Secret != ""
}

// record takes note of a proof. Where several headers hold one, the first by name wins,
// so that the result does not depend on the order of a map.
func (p *Proof) record(found Proof) {
	if p.Secret == "" || found.Header < p.Header {
		*p = found
	}
}

// values yields the name and value of each header that may carry a proof.
func (v *Verifier) values(h http.Header) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name, values := range h {
			if v.header != "" && name != v.header {
				continue
			}
			for _, value := range values {
				if !yield(name, value) {
					return
				}
			}
		}
	}
}

// decodeMAC reads a SHA-256 HMAC in hex, or in either base64 alphabet.
func decodeMAC(value string) ([]byte, bool) {
	value, _ = cutPrefixFold(value, "sha256=")
	var mac []byte
	var err error
	switch unpadded := strings.TrimSuffix(value, "="); {
	case len(value) == hex.EncodedLen(sha256.Size):
		mac, err = hex.DecodeString(value)
	case len(unpadded) != base64.RawStdEncoding.EncodedLen(sha256.Size):
		return nil, false
	case strings.ContainsAny(unpadded, "-_"):
		mac, err = base64.RawURLEncoding.DecodeString(unpadded)
	default:
		mac, err = base64.RawStdEncoding.DecodeString(unpadded)
	}
	return mac, err == nil && len(mac) == sha256.Size
}

func cutPrefixFold(s, prefix string) (string, bool) {
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		return s[len(prefix):], true
	}
	return s, false
}
