package review

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"

	"gaterelay/internal/approval"
)

// NewToken returns 256 random bits, fit for a URL, and the digest to keep in their place.
func NewToken() (token string, digest approval.TokenDigest) {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // documented never to fail
	token = base64.RawURLEncoding.EncodeToString(secret[:])
	return token, Digest(token)
}

// Digest hashes whatever a visitor presents as a token. It hashes the text, so
// no second spelling of a token is accepted.
func Digest(token string) approval.TokenDigest { return sha256.Sum256([]byte(token)) }
