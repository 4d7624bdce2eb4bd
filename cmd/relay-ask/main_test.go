package main_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// An agent starts this program for every call, and pays for each package's start-up.
func TestLinksOnlyWhatItNeeds(t *testing.T) {
	want := []string{
		"gaterelay/cmd/relay-ask",
		"gaterelay/internal/ask",
		"gaterelay/internal/ask/asker",
		"gaterelay/internal/ask/hook",
		"gaterelay/internal/ask/install",
		"gaterelay/internal/atomicfile",
		"gaterelay/internal/config/envvalue",
		"gaterelay/internal/httpx",
		"gaterelay/internal/longpoll",
		"gaterelay/internal/version",
		"gaterelay/internal/wording",
		"github.com/go-json-experiment/json",
		"mvdan.cc/sh/v3",
	}
	const ourPackagesAndOthersModules = "{{with .Module}}{{if .Main}}{{$.ImportPath}}{{else}}{{.Path}}{{end}}{{end}}"
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", ourPackagesAndOthersModules, ".")
		list.Env = append(os.Environ(), "GOOS="+system)
		out, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("linked for %s (-want +got):\n%s", system, diff)
		}
	}
}
