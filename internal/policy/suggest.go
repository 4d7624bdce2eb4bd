package policy

import (
	"fmt"
	"strings"
)

const maxListedNames = 12

// suggest names the known word nearest to a wrong one, or lists them if none is near.
func suggest(wrong string, known []string) string {
	wrong = strings.ToLower(wrong)
	nearest, least := "", min(len(wrong), maxNameLength)/3+2
	for _, word := range known {
		if len(wrong)-len(word) >= least {
			continue
		}
		if d := editDistance(wrong, strings.ToLower(word)); d < least {
			nearest, least = word, d
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) > maxListedNames:
		return "use one of " + strings.Join(known[:maxListedNames], ", ") + ", …"
	default:
		return "use one of " + strings.Join(known, ", ")
	}
}

// editDistance is the Levenshtein distance in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
