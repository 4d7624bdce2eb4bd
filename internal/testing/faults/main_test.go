package faults_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gaterelay/internal/testing/rig"
)

// patience bounds every wait for something that must happen.
const patience = time.Minute

var binaries rig.Binaries

func TestMain(m *testing.M) {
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

// poll reports whether a condition came true within patience.
func poll(every time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(every) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if !poll(10*time.Millisecond, condition) {
		t.Fatalf("waited in vain until %s", what)
	}
}

func contains(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s does not say %q:\n%s", what, want, text)
		}
	}
}
