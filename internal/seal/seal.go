// Package seal encrypts what the relay must keep but nobody else may read.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
)

// ErrOpen means another key, purpose or context, or bytes that were changed.
var ErrOpen = errors.New("the sealed value does not open with this key")

// Box seals with AES-256-GCM. It is safe for concurrent use.
type Box struct{ aead cipher.AEAD }

// New returns the box for one purpose. No other purpose opens what it seals.
func New(key, purpose string) *Box {
	block := must(aes.NewCipher(Derive(key, purpose)))
	return &Box{aead: must(cipher.NewGCMWithRandomNonce(block))}
}

// Derive returns the 32-byte key for one purpose.
func Derive(key, purpose string) []byte {
	return must(hkdf.Key(sha256.New, []byte(key), nil, "gate-relay "+purpose, 32))
}

// Seal encrypts plain, and binds it to context, which Open must be given again.
func (b *Box) Seal(plain, context []byte) []byte { return b.aead.Seal(nil, nil, plain, context) }

// Open reverses Seal. Its only error is ErrOpen.
func (b *Box) Open(sealed, context []byte) ([]byte, error) {
	plain, err := b.aead.Open(nil, nil, sealed, context)
	if err != nil {
		return nil, ErrOpen
	}
	return plain, nil
}

// must is for constructors that fail only on a bad size, and ours are constant.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
