package wording

import "strings"

// mostEdits keeps a long name from being taken for any other long name.
const mostEdits = 6

// Nearest returns the known word that is closest to a wrong one, if any is close.
func Nearest(wrong string, known []string) (nearest string, ok bool) {
	wrong = strings.ToLower(wrong)
	least := min(len(wrong)/3+2, mostEdits)
	for _, word := range known {
		if len(wrong)-len(word) >= least {
			continue
		}
		if d := editDistance(wrong, strings.ToLower(word)); d < least {
			nearest, least, ok = word, d, true
		}
	}
	return nearest, ok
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
