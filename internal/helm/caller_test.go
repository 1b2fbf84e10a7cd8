package helm

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestTheVerbIsFoundAsHelmFindsIt(t *testing.T) {
	for given, want := range map[string]string{
		"upgrade shop chart":                           "upgrade [shop chart]",
		"-n upgrade install shop chart":                "install [shop chart]",
		"-nstore --debug upgrade shop chart":           "upgrade [shop chart]",
		"--server-side false upgrade shop chart":       "upgrade [shop chart]",
		"--kube-context=a upgrade --vmodule x=1 a b":   "upgrade [a b]",
		"install --server-side shop chart":             "install [shop chart]",
		"--later-flag value upgrade shop chart":        "upgrade [value shop chart]",
		"hpafix upgrade shop chart --post-renderer ab": "hpafix [upgrade shop chart]",
		"--debug": " []",
	} {
		line, err := ParseWhole(strings.Fields(given))
		if got := fmt.Sprintf("%s %s", line.Verb, line.Positional()); err != nil || got != want {
			t.Errorf("%s: got %q, %v", given, got, err)
		}
	}
}

func TestOnlyAPostRendererScriptCounts(t *testing.T) {
	for name, c := range map[string]struct {
		Caller
		args string
		want bool
	}{
		"a script":              {Caller{Kind: ByHelm}, "upgrade a b --post-renderer s", true},
		"under helm template":   {Caller{Kind: ByHelm}, "template a b --post-renderer s", true},
		"under Terraform":       {Caller{Kind: ByTerraform}, "", true},
		"under helm hpafix":     {Caller{Kind: ByHpafix}, "diff upgrade a b --post-renderer s", true},
		"with unread arguments": {Caller{Kind: ByHelm, Err: errors.ErrUnsupported}, "", true},
		"no script":             {Caller{Kind: ByHelm, IsParent: true}, "upgrade a b --post-renderer hpafix", false},
		"a plugin's own script": {Caller{Kind: ByHelm}, "secrets upgrade a b --post-renderer s", false},
		"a downloader's script": {Caller{Kind: ByHelm}, "upgrade a b", false},
		"a shell":               {Caller{}, "", false},
	} {
		c.Line, _ = ParseWhole(strings.Fields(c.args))
		if c.RunsScript() != c.want {
			t.Errorf("%s: got %v", name, !c.want)
		}
	}
}
