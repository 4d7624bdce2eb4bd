package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"gaterelay/internal/seal"
	"gaterelay/internal/store"
)

// checkDatabase has no time limit of its own, since it reads the whole history.
func (d *doctor) checkDatabase(ctx context.Context) {
	if d.cfg.Env.Database.Err() != nil {
		return // already reported
	}
	key, err := d.sealKey()
	var contents store.Contents
	if err == nil {
		contents, err = store.Check(ctx, d.cfg.Database, key)
	}
	found := "it opens and can be written, and its " + contents.String() + " are intact"
	switch {
	case contents.Format == 0:
		found = "empty; the first start can set it up"
	case contents.Outdated():
		found += "; the next relay to become active migrates it, so back it up first"
	}
	if err != nil {
		d.fail("database", strings.Join(strings.Fields(err.Error()), " "), "")
		return
	}
	d.pass("database", found)
}

// sealKey returns the key that a server would use. Where that would make a new key
// file, it returns a new key and makes no file.
func (d *doctor) sealKey() (string, error) {
	if d.cfg.SealKey != "" || store.IsPostgres(d.cfg.Database) {
		return d.cfg.SealKey, nil
	}
	key, err := seal.ReadKeyFile(d.cfg.Database + seal.KeySuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return rand.Text(), nil
	}
	if err != nil {
		return "", fmt.Errorf("beside RELAY_DATABASE: %w", err)
	}
	return key, nil
}
