package settings

import (
	"regexp"
	"strings"

	"github.com/flowsql/flowsql/sql"
)

var (
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	listItem  = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)
)

// joinNames writes a list that splitNames reads back.
func joinNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		if quoted[i] = name; !plainName.MatchString(name) {
			quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, ", ")
}

// splitNames reads names between commas, and folds those that are not quoted.
func splitNames(text string) (names []string, ok bool) {
	for more := strings.TrimSpace(text) != ""; more; {
		item := listItem.FindStringSubmatch(text)
		if item == nil {
			return nil, false
		}
		quoted, bare, comma := item[1], item[2], item[3]
		names = append(names, strings.ReplaceAll(quoted, `""`, `"`)+sql.FoldName(bare))
		text, more = text[len(item[0]):], comma != ""
	}
	return names, true
}
