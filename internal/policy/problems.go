package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gaterelay/internal/wording"
)

// problems gathers what is wrong with a file, so that one run reports all of it.
type problems struct {
	file  string
	found []problem
}

type problem struct {
	line int // 0 for a problem of the environment
	text string
}

func (p *problems) failf(line int, format string, args ...any) {
	p.found = append(p.found, problem{line, fmt.Sprintf(format, args...)})
}

// lines returns the problems in the file's order. One that an alias or a merge key
// brought up several times is there once.
func (p *problems) lines() []string {
	slices.SortStableFunc(p.found, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	seen := map[problem]bool{}
	for _, found := range p.found {
		if seen[found] {
			continue
		}
		seen[found] = true
		if found.line > 0 {
			found.text = fmt.Sprintf("%s: line %d: %s", p.file, found.line, found.text)
		}
		lines = append(lines, found.text)
	}
	return lines
}

const maxListedNames = 12

// advise names the known word nearest to a wrong one, or lists them if none is near.
func advise(wrong string, known []string) string {
	switch nearest, ok := wording.Nearest(wrong, known); {
	case ok:
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) > maxListedNames:
		return "use one of " + strings.Join(known[:maxListedNames], ", ") + ", …"
	default:
		return "use one of " + strings.Join(known, ", ")
	}
}
