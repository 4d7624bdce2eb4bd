package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	markdownLink    = regexp.MustCompile(`(?:\]\(|<img src=")([^)"#]*)#?([^)"]*)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	markdownCode    = regexp.MustCompile("(?s)```.*?```")
	notInAnAnchor   = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	const root = "../../../"
	pages, err := filepath.Glob(root + "docs/*.md")
	check(t, err)
	for _, page := range append(pages, root+"README.md", root+"CHANGELOG.md") {
		for _, link := range markdownLink.FindAllStringSubmatch(proseOf(t, page), -1) {
			path, anchor, target := link[1], link[2], page
			if strings.HasPrefix(path, "https://") {
				continue
			}
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s has a broken link to %s#%s", strings.TrimPrefix(page, root), path, anchor)
			}
		}
	}
}

// proseOf returns a page without its blocks of code.
func proseOf(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	check(t, err)
	return markdownCode.ReplaceAllString(string(text), "")
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, heading := range markdownHeading.FindAllStringSubmatch(proseOf(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
