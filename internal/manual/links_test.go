package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/flowsql/flowsql/internal/enginetest"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	code        = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinks(t *testing.T) {
	for _, fault := range brokenLinks(t, os.DirFS(root)) {
		t.Error(fault)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("# Top\n[a](docs/a.md#my-flowsqlqueries) [b](docs/b.md)\n[c](#top) [d](docs/a.md#top) `x[1](y)`")},
		"docs/a.md": {Data: []byte("## My `flowsql.queries`\n```\n# top\n```\n[e](../README.md) [f](https://go.dev/)")},
	})
	if want := []string{"README.md:2: docs/b.md leads nowhere", "README.md:3: docs/a.md#top leads nowhere"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func brokenLinks(t *testing.T, files fs.FS) (faults []string) {
	pages := map[string][]part{}
	enginetest.Must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if base := path.Base(name); base == "node_modules" || base != "." && base[0] == '.' {
				return fs.SkipDir
			}
			return err
		}
		if path.Ext(name) != ".md" {
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if err == nil {
			pages[name], err = split(string(text))
		}
		if err != nil {
			return fmt.Errorf("%s:%w", name, err)
		}
		return nil
	}))
	for name, parts := range pages {
		for _, p := range parts {
			for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(p.text, ""), -1) {
				if p.kind != prose || strings.Contains(found[1], "://") {
					continue
				}
				relative, anchor, _ := strings.Cut(found[1], "#")
				target := name
				if relative != "" {
					target = path.Join(path.Dir(name), relative)
				}
				if _, err := fs.Stat(files, target); err != nil || anchor != "" && !hasAnchor(pages[target], anchor) {
					faults = append(faults, fmt.Sprintf("%s:%d: %s leads nowhere", name, p.line, found[1]))
				}
			}
		}
	}
	slices.Sort(faults)
	return faults
}

// hasAnchor names headings as GitHub does.
func hasAnchor(page []part, anchor string) bool {
	return slices.ContainsFunc(page, func(p part) bool {
		title := heading.FindStringSubmatch(p.text)
		return p.kind == prose && title != nil && anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
	})
}
