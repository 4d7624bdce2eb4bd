package store_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gaterelay/internal/approval"
	"gaterelay/internal/store/record"
	"gaterelay/internal/testing/awkward"
)

var update = flag.Bool("update", false, "add new stored names to "+namesFile)

const namesFile = "testdata/stored-names.txt"

// storedNames lists every name in the record of a T, with the JSON type of its value.
func storedNames[T any](t *testing.T, root string) (names []string) {
	value := awkward.Filled[T](t)
	stored, err := record.Encode(&value)
	check(t, err)
	var tree any
	check(t, json.Unmarshal(stored, &tree))

	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			if node["Bytes"] != nil { // filled strings are not UTF-8
				names = append(names, path+" text")
				return
			}
			for name, child := range node {
				walk(path+"."+name, child)
			}
		case []any:
			walk(path+"[]", node[0])
		default:
			names = append(names, fmt.Sprintf("%s %T", path, node))
		}
	}
	walk(root, tree)
	return names
}

// Databases hold the names in the file. A field may be added freely, and -update then
// protects it too. To rename one, keep its stored name with a json tag.
func TestStoredNamesStay(t *testing.T) {
	current := slices.Concat(
		storedNames[approval.Request](t, "Request"),
		storedNames[approval.Posting](t, "Posting"),
		storedNames[approval.StandingAnswer](t, "StandingAnswer"))
	text, err := os.ReadFile(namesFile)
	check(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if *update {
		promised = slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, current))))
		check(t, os.WriteFile(namesFile, []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
	if len(promised) == 0 {
		t.Fatal(namesFile, "is empty")
	}
	for _, name := range promised {
		if !slices.Contains(current, name) {
			t.Errorf("%s was renamed, dropped or given another type, so stored records would lose it", name)
		}
	}
}
