package safetext

import "testing"

// A shape is compiled only when a text has its clue, so a slip in one could go unseen.
func TestEveryShapeCompilesAndHasOneGroup(t *testing.T) {
	for _, row := range shapes {
		if groups := row.pattern().NumSubexp(); groups != 1 {
			t.Errorf("%s: %d groups", row.provider, groups)
		}
	}
}
