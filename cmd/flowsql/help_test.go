package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestEveryCommandHasExamples(t *testing.T) {
	dir := t.TempDir()
	var check func(path ...string)
	check = func(path ...string) {
		help := run(t, dir, "", append(path, "--help")...).stdout
		if !strings.Contains(help, "\nExamples:\n") {
			t.Errorf("the help of %q has no examples", path)
		}
		_, list, _ := strings.Cut(help, "Available Commands:\n")
		list, _, _ = strings.Cut(list, "\n\n")
		for line := range strings.Lines(list) {
			if name := strings.Fields(line)[0]; name != "help" {
				check(append(path, name)...)
			}
		}
	}
	check()
}

func TestShellCompletion(t *testing.T) {
	dir := t.TempDir()
	for line, want := range map[string]string{
		"de": "demo\t", "--format ": "csv\njson\nnull\ntable\n:4\n", "serve --files ": ":16\n", "-f ": ":0\n", "demo --port ": ":4\n",
	} {
		if got := run(t, dir, "", strings.Split("__complete "+line, " ")...).stdout; !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	if script := run(t, dir, "", "completion", "bash").stdout; !strings.Contains(script, "__start_flowsql") {
		t.Errorf("got %.200s", script)
	}
}

func TestVersion(t *testing.T) {
	if got := run(t, t.TempDir(), "", "--version").stdout; !regexp.MustCompile(`^flowsql version \S+\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}
