package faults_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"gaterelay/internal/testing/pgtest"
	"gaterelay/internal/testing/rig"
)

var binaries rig.Binaries

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", "8")
	defer pgtest.Share()()
	folder, err := os.MkdirTemp("", "faults")
	if err == nil {
		defer os.RemoveAll(folder)
		binaries, err = rig.Build(folder)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// must is for set-up that fails only on a broken machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contains(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s does not say %q:\n%s", what, want, text)
		}
	}
}
