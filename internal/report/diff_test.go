package report_test

import (
	"bytes"
	"regexp"
	"testing"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestDiffOfManyRepairsStaysShort(t *testing.T) {
	changedLines := func(input []byte) int {
		e, err := engine.New(config.Options{Requests: map[string]string{"cpu": "100m", "memory": "128Mi"}},
			finding.Shell)
		Must(t, err)
		outcome, err := e.Repair(engine.ClusterInfo{}, engine.File{Name: "in.yaml", Content: input})
		Must(t, err)
		diff, err := report.Diff(outcome.Files...)
		Must(t, err)
		return len(regexp.MustCompile(`(?m)^[-+] `).FindAll(diff, -1))
	}
	const count = 100
	stream := Workloads(t, count)
	list := append([]byte("kind: List\nitems:\n  "), bytes.ReplaceAll(stream, []byte("\n"), []byte("\n  "))...)
	list = bytes.ReplaceAll(list, []byte("  ---\n"), []byte("-\n"))
	want := count * changedLines(Workloads(t, 1))
	if ofStream, ofList := changedLines(stream), changedLines(list); want == 0 || ofStream != want || ofList != want {
		t.Errorf("%d changed lines in a stream and %d in a List, want %d", ofStream, ofList, want)
	}
}
