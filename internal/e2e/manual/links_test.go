package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

var (
	codeBlock   = regexp.MustCompile("(?sm)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // without a colon, and so within the repository
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// find returns what a pattern's group matches in a page, outside its blocks of code.
func find(t *testing.T, pattern *regexp.Regexp, page string) (found []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range pattern.FindAllSubmatch(codeBlock.ReplaceAll(text, nil), -1) {
		found = append(found, string(match[1]))
	}
	return found
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, title := range find(t, heading, page) {
		words := punctuation.ReplaceAllString(strings.ToLower(title), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func pagesIn(t *testing.T, folder string) []string {
	pages, err := filepath.Glob(filepath.Join(root, folder, "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("%s has no pages (%v)", folder, err)
	}
	return pages
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range slices.Concat(pagesIn(t, "."), pagesIn(t, "docs"), pagesIn(t, "benchmarks")) {
		for _, target := range find(t, link, page) {
			file, anchor, _ := strings.Cut(target, "#")
			path := page
			if file != "" {
				path = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(path)
			if err != nil || anchor != "" && !slices.Contains(anchorsOf(t, path), anchor) {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), target)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	targets := find(t, link, filepath.Join(root, "README.md"))
	for _, page := range pagesIn(t, "docs") {
		if !slices.Contains(targets, "docs/"+filepath.Base(page)) {
			t.Errorf("the README has no link to %s", filepath.Base(page))
		}
	}
}
