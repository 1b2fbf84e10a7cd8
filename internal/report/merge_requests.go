package report

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// MergeMissingRequests merges a missing cpu request and a missing memory request that have one cause and one fix. It
// also leaves out the findings for other releases. It is for text reports: programs get each finding separately.
func MergeMissingRequests(findings []*finding.Finding, host finding.Host) (shown []*finding.Finding) {
	type key struct {
		object   *scaling.Object
		severity finding.Severity
		message  string
	}
	places := map[key]int{}
	for _, f := range finding.OfThisRelease(findings) {
		if !isMissingRequest(f) {
			shown = append(shown, f)
			continue
		}
		both := f.OfBothResources()
		k := key{f.Object, f.Severity, both.Message(host)}
		if i, isKnown := places[k]; !isKnown {
			places[k] = len(shown)
			shown = append(shown, f)
		} else if shown[i].Resource != f.Resource {
			both.At = shown[i].At
			both.Template = shown[i].Template
			shown[i] = both
		}
	}
	return shown
}
