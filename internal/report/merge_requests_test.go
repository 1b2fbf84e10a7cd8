package report_test

import (
	"slices"
	"testing"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

func TestTogetherJoinsResourcesAndLeavesUsersNamesAlone(t *testing.T) {
	missing := func(resource finding.Resource, container string) *finding.Finding {
		f := &finding.Finding{
			Kind: finding.TemplateRequest, Resource: resource,
			Problem: finding.Textf("no %s request on %s.", resource, container),
		}
		return f.Advise("Use %s.", finding.AmountOf(resource))
	}
	var got []string
	for _, f := range report.MergeMissingRequests([]*finding.Finding{
		missing("cpu", "cpu request"), missing("memory", "cpu request"),
		missing("cpu", "cpu-cache"), missing("memory", "memory-cache"),
	}, finding.Shell) {
		got = append(got, f.Message(finding.Shell))
	}
	want := []string{
		"no cpu or memory request on cpu request. Use --requests cpu=<amount>,memory=<amount>.",
		"no cpu request on cpu-cache. Use --requests cpu=<amount>.",
		"no memory request on memory-cache. Use --requests memory=<amount>.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
