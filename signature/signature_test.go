package signature_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gaterelay/signature"
)

const (
	current  = "the-current-test-value"
	previous = "the-previous-test-value"
)

var body = []byte(`{"approvalId":"a1"}`)

func sign(secret string, body []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return mac.Sum(nil)
}

func TestHeaderAcceptsOnlyTheWholeSecret(t *testing.T) {
	v := signature.New("", current, "", previous)
	for value, want := range map[string]string{
		current: current, previous: previous, "Bearer " + current: current, "bearer  " + previous: previous,
		"": "", "Bearer ": "", current[1:]: "", current + "x": "", strings.ToUpper(current): "", "Basic " + current: "",
	} {
		proof, ok := v.Header(http.Header{"Accept": {"*/*"}, "X-Any": {"other", value}})
		if ok != (want != "") || proof.Secret != want || ok && proof.Header != "X-Any" {
			t.Errorf("%q: got %#v, %v", value, proof, ok)
		}
	}
}

func TestBodyAcceptsEveryEncoding(t *testing.T) {
	v := signature.New("", current, previous)
	upperHex := func(b []byte) string { return strings.ToUpper(hex.EncodeToString(b)) }
	for i := range 20 { // enough for base64 to need both of its alphabets
		body := fmt.Append(nil, i)
		for _, encode := range []func([]byte) string{hex.EncodeToString, upperHex, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString} {
			for _, prefix := range []string{"", "sha256=", "SHA256="} {
				h := http.Header{"X-Signature": {prefix + encode(sign(previous, body))}}
				if proof, ok := v.Body(h, body); !ok || !v.MaybeSigned(h) || proof != (signature.Proof{Header: "X-Signature", Form: signature.HMAC, Secret: previous, Previous: true}) {
					t.Errorf("%v: got %#v, %v", h, proof, ok)
				}
				if _, ok := v.Body(h, append(body, ' ')); ok {
					t.Errorf("%v verifies another body", h)
				}
			}
		}
	}
}

func TestNamedHeaderIsTheOnlyOneRead(t *testing.T) {
	v := signature.New("x-gate-secret", current)
	for name, want := range map[string]bool{"X-Gate-Secret": true, "X-Other": false} {
		h := http.Header{name: {current, hex.EncodeToString(sign(current, body))}}
		_, byValue := v.Header(h)
		_, byMAC := v.Body(h, body)
		if byValue != want || byMAC != want || v.MaybeSigned(h) != want {
			t.Errorf("%s: value %v, HMAC %v, want %v", name, byValue, byMAC, want)
		}
	}
}

func TestEmptySecretProvesNothing(t *testing.T) {
	v := signature.New("", "")
	h := http.Header{"X-Any": {"", hex.EncodeToString(sign("", body))}}
	_, byValue := v.Header(h)
	if _, byMAC := v.Body(h, body); byValue || byMAC {
		t.Errorf("value %v, HMAC %v", byValue, byMAC)
	}
}

func TestPrintedProofHoldsNoSecret(t *testing.T) {
	if got := fmt.Sprintf("%+v", signature.Proof{Header: "X-Any", Secret: current}); got != "X-Any" {
		t.Errorf("got %q", got)
	}
}

func FuzzVerifier(f *testing.F) {
	f.Add("Bearer "+current, body)
	f.Add("sha256="+hex.EncodeToString(sign(current, body)), body)
	f.Add(base64.StdEncoding.EncodeToString(sign(current, body)), body)
	v := signature.New("", current)
	f.Fuzz(func(t *testing.T, value string, body []byte) {
		h := http.Header{"X-Any": {value}}
		if _, ok := v.Header(h); ok && !strings.HasSuffix(value, current) {
			t.Fatalf("accepted %q as the secret", value)
		}
		mac := sign(current, body)
		holdsMAC := strings.Contains(strings.ToLower(value), hex.EncodeToString(mac)) ||
			strings.Contains(value, base64.StdEncoding.EncodeToString(mac[:30])) || strings.Contains(value, base64.URLEncoding.EncodeToString(mac[:30]))
		if _, ok := v.Body(h, body); ok && (!holdsMAC || !v.MaybeSigned(h)) {
			t.Fatalf("accepted %q as the HMAC", value)
		}
	})
}
