package main_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The plugin runs beside untrusted agents, so it carries no chat, database or relay code.
func TestLinksOnlyWhatItNeeds(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for name := range strings.FieldsSeq(string(out)) {
		got[name] = true
	}
	want := map[string]bool{
		"gaterelay/cmd/wardcell-plugin":      true,
		"gaterelay/internal/httpx":           true,
		"gaterelay/internal/longpoll":        true,
		"gaterelay/internal/wardcell/plugin": true,
		"gaterelay/internal/config/envvalue": true,
		"gaterelay/internal/version":         true,
		"gaterelay/internal/wardcell":        true,
		"github.com/joho/godotenv":           true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("linked packages (-want +got):\n%s", diff)
	}
}
