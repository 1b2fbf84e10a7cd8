package helm

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestSeparateLeavesHelmItsArguments(t *testing.T) {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.String("skip", "", "")
	own.BoolP("yes", "y", false, "")
	ours, helms := Separate(
		strings.Fields("skip yes --skip a --skip-crds -y --description --yes --skip=b -v 4 -- --yes"), own)
	if got := strings.Join(ours, " ") + " | " + strings.Join(helms,
		" "); got != "--skip a -y --skip=b | skip yes --skip-crds --description --yes -v 4 -- --yes" {
		t.Errorf("got %s", got)
	}
}

func TestStandardInputCanBeReadTwice(t *testing.T) {
	for _, line := range []string{"-f -", "-f-", "-if -", "--values=a.yaml,-", "--values a.yaml -f=-"} {
		b, err := Buffer(strings.Fields(line), strings.NewReader("a: 1"))
		for range 2 {
			call := b.Call()
			if got, _ := io.ReadAll(call.Stdin); err != nil || string(got) != "a: 1" ||
				strings.Join(call.Args, " ") != line {
				t.Errorf("%s: %v read %q, %v", line, call.Args, got, err)
			}
		}
	}
	b, err := Buffer(strings.Fields("--set-file key=- --description -f"), strings.NewReader("text"))
	if call := b.Call(); err != nil || call.Args[1] != "key=/dev/fd/3" || string(call.Pipes[0]) != "text" {
		t.Errorf("got %v, %v", call, err)
	}
}

func TestPinLeavesAReferenceThatPinsItself(t *testing.T) {
	for chart, want := range map[string]int{
		"repo/shop": 4, "oci://host:5000/shop": 4, "oci://host/shop:latest": 2, "oci://host/shop@sha256:0": 2,
	} {
		if got := (Buffered{args: []string{"install", chart}}).Pin("1.0.0").args; len(got) != want {
			t.Errorf("got %v", got)
		}
	}
}
