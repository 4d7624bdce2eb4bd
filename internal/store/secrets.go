package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"gaterelay/internal/approval"
	"gaterelay/internal/seal"
	"gaterelay/internal/store/record"
	"gaterelay/internal/store/rows"
)

// sealSecrets returns the sealed record of an open request's Secrets, and nil for a closed one.
func sealSecrets(box *seal.Box, r *approval.Request) ([]byte, error) {
	if r.State != approval.Open {
		return nil, nil
	}
	plain, err := record.Encode(&r.Secrets)
	return box.Seal(plain, sealContext(r)), err
}

// sealContext ties sealed secrets to their request, so that they open for no other row.
func sealContext(r *approval.Request) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(r.Seq)), r.ID...)
}

// openSecrets reverses sealSecrets, into r.Secrets.
func openSecrets(box *seal.Box, r *approval.Request, sealed []byte, now time.Time) error {
	plain, err := unseal(box, r, sealed, sealContext(r), now)
	if plain == nil {
		return err
	}
	// Format 2 left out a Link that was the ReviewURL. Where the ReviewURL began with the
	// DecisionURL or ended with the Token, it gave only their lengths.
	var s struct {
		approval.Secrets
		URLBytes, TokenBytes uint
	}
	if record.Decode(plain, &s) != nil || max(s.URLBytes, s.TokenBytes) > uint(len(s.ReviewURL)) {
		return rows.DamagedRequest(r.Seq)
	}
	s.Link = cmp.Or(s.Link, s.ReviewURL)
	s.DecisionURL = cmp.Or(s.DecisionURL, s.ReviewURL[:s.URLBytes])
	s.Token = cmp.Or(s.Token, s.ReviewURL[uint(len(s.ReviewURL))-s.TokenBytes:])
	r.Secrets = s.Secrets
	return nil
}

// unseal returns the record of a request's secrets, or nil if it needs none: it has
// closed, or it has expired and the key that sealed them has been replaced. With no
// box, it opens nothing.
func unseal(box *seal.Box, r *approval.Request, sealed, context []byte, now time.Time) ([]byte, error) {
	if r.State != approval.Open || box == nil {
		return nil, nil
	}
	plain, err := box.Open(sealed, context)
	if err != nil && r.ExpiresAt.After(now) {
		return nil, fmt.Errorf("%w (one lasts until %s)", ErrSealKey, r.ExpiresAt.Format(time.RFC3339))
	}
	return plain, nil
}
