package helm

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func parse(t *testing.T, text string) (CommandLine, *pflag.FlagSet) {
	t.Helper()
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.String("skip", "", "")
	own.BoolP("yes", "y", false, "")
	args := strings.Fields(text)
	line, err := Parse(args[0], args[1:], own)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return line, own
}

func text(l CommandLine) string { return strings.Join(l.Args(), " ") }

func TestEachFlagComesBackInOneSpelling(t *testing.T) {
	for given, want := range map[string]string{
		"upgrade a b -ojson --force":                "upgrade a b --output=json --force",
		"upgrade -iyf v.yaml a b -nshop":            "upgrade --install --values=v.yaml a b --namespace=shop",
		"template -stemplates/configmap.yaml a":     "template --show-only=templates/configmap.yaml a",
		"upgrade a -f=- -v 4 -o yaml":               "upgrade a --values=- --v=4 --output=yaml",
		"upgrade skip yes --skip a --skip-crds -y":  "upgrade skip yes --skip-crds",
		"upgrade --description --yes --set --force": "upgrade --description=--yes --set=--force",
		"upgrade --server-side true a":              "upgrade --server-side=true a",
		"install --server-side a":                   "install --server-side a",
		"upgrade --later value -iz --wait a":        "upgrade --later value --install -z --wait a",
		"upgrade a -- --yes -f":                     "upgrade a -- --yes -f",
	} {
		if line, _ := parse(t, given); text(line) != want {
			t.Errorf("%s became %s", given, text(line))
		}
	}
	if _, own := parse(t, "upgrade -iy --skip a"); !own.Changed("yes") || own.Lookup("skip").Value.String() != "a" {
		t.Error("hpafix's own flags are not set")
	}
	if _, err := Parse("upgrade", []string{"a", "--set"}, pflag.NewFlagSet("", 0)); err == nil {
		t.Error("a flag without its value passed")
	}
}

func TestOnlyTheFlagsThatAreOnGoBackToHelm(t *testing.T) {
	const refused = "refused"
	for given, want := range map[string][2]string{ // by Helm 3 and Helm 4
		"--dry-run":                        {"--dry-run=client", "--dry-run=client"},
		"--dry-run=true":                   {"--dry-run=client", "--dry-run=client"},
		"--dry-run=server":                 {"--dry-run=server", "--dry-run=server"},
		"--dry-run --dry-run=none":         {"", ""},
		"--dry-run=false":                  {"", ""},
		"--dry-run=":                       {"", refused},
		"--dry-run=False":                  {refused, ""},
		"--dry-run=0":                      {refused, ""},
		"--dry-run=T":                      {refused, "--dry-run=client"},
		"--dry-run=maybe":                  {refused, refused},
		"--force":                          {"--force=true", "--force-replace=true"},
		"--force=false --force-replace=1":  {"--force=true", "--force-replace=true"},
		"--force-replace --force=F":        {"", ""},
		"--force=":                         {refused, refused},
		"--description --force --set a=-n": {"--description=--force --set=a=-n", "--description=--force --set=a=-n"},
	} {
		for i, major := range []int{3, 4} {
			line, _ := parse(t, "upgrade "+given)
			line, intent, err := line.ReadIntent(major)
			got := strings.Join(line.Args()[1:], " ")
			if err != nil {
				got = refused
			}
			if got != want[i] || intent.DryRun != strings.HasPrefix(got, "--dry") ||
				intent.Replace != strings.HasPrefix(got, "--force") {
				t.Errorf("Helm %d, %s: got %q and %+v", major, given, got, intent)
			}
		}
	}
}

func TestStandardInputCanBeReadTwice(t *testing.T) {
	for _, given := range []string{"-f -", "-f-", "-if -", "--values=a.yaml,-", "--values a.yaml -f=-"} {
		line, _ := parse(t, "upgrade "+given)
		line, err := line.Buffer(strings.NewReader("a: 1"))
		for range 2 {
			if got, _ := io.ReadAll(line.Call().Stdin); err != nil || string(got) != "a: 1" {
				t.Errorf("%s: read %q, %v", given, got, err)
			}
		}
	}
	line, _ := parse(t, "upgrade --set-file key=- --description -f")
	line, err := line.Buffer(strings.NewReader("text"))
	if call := line.Call(); err != nil || call.Args[1] != "--set-file=key=/dev/fd/3" ||
		string(call.Pipes[0]) != "text" {
		t.Errorf("got %v, %v", call, err)
	}
}
