package shell

import (
	"slices"
	"testing"
)

func TestHistoryHasNoSecrets(t *testing.T) {
	got := historyEntries([]string{"CREATE USER a PASSWORD", "'two", "lines';"})
	if want := []string{"CREATE USER a PASSWORD '********';"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
