package seal_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gaterelay/internal/seal"
)

func TestOnlyTheSameKeyPurposeAndContextOpen(t *testing.T) {
	box, plain, context := seal.New("key", "links"), []byte("the link"), []byte("row 1")
	sealed := box.Seal(plain, context)
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, box.Seal(plain, context)) {
		t.Error("the sealed value gives its content away")
	}
	if got, err := seal.New("key", "links").Open(sealed, context); err != nil || !bytes.Equal(got, plain) {
		t.Errorf("got %q, %v", got, err)
	}

	changed := slices.Clone(sealed)
	changed[15]++
	for name, try := range map[string]struct {
		box             *seal.Box
		sealed, context []byte
	}{
		"key":     {seal.New("other", "links"), sealed, context},
		"purpose": {seal.New("key", "cookies"), sealed, context},
		"context": {box, sealed, []byte("row 2")},
		"changed": {box, changed, context},
		"empty":   {box, nil, context},
	} {
		if _, err := try.box.Open(try.sealed, try.context); !errors.Is(err, seal.ErrOpen) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestKeyFileIsMadeOnceAndPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "relay.key")
	keys := make([]string, 8)
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() {
			var err error
			if keys[i], err = seal.KeyFile(path); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	if distinct := slices.Compact(keys); len(distinct) != 1 || len(distinct[0]) < seal.MinKeyLength {
		t.Errorf("got keys %q", distinct)
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil || len(entries) != 1 {
		t.Fatalf("the folder holds %v, %v", entries, err)
	}
	if info, err := entries[0].Info(); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestKeyFileAsPeopleSaveIt(t *testing.T) {
	key := strings.Repeat("k", seal.MinKeyLength)
	for content, want := range map[string]string{key: key, "\ufeff" + key + "\r\n": key, "short\n": "", "": ""} {
		path := filepath.Join(t.TempDir(), "relay.key")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := seal.KeyFile(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}
