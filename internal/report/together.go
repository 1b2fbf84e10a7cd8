package report

import (
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Together shows as one the findings that have one cause and one fix, and leaves out those for other releases.
// It is for text; programs get each apart.
func Together(findings []*finding.Finding, host finding.Host) (shown []*finding.Finding) {
	type key struct {
		object *scaling.Object
		text   string
	}
	places := map[key]int{}
	for _, f := range finding.OfThisRelease(findings) {
		if !isMissingRequest(f) {
			shown = append(shown, f)
			continue
		}
		k := key{f.Object, strings.ReplaceAll(f.Message(host), scaling.Memory, scaling.CPU) + string(f.Severity)}
		i, isKnown := places[k]
		if !isKnown {
			places[k] = len(shown)
			shown = append(shown, f)
			continue
		}
		if f.Message(host) != shown[i].Message(host) {
			joined := *shown[i]
			joined.Problem = ofBoth(f.Problem, host)
			joined.Fix.Advice = ofBoth(f.Fix.Advice, host)
			shown[i] = &joined
		}
	}
	return shown
}

// ofBoth words a text on one resource for cpu and memory.
func ofBoth(text finding.Text, host finding.Host) finding.Text {
	const request, amounts = "cpu or memory request", "cpu=<amount>,memory=<amount>"
	both := strings.NewReplacer("cpu request", request, "memory request", request, "cpu=<amount>", amounts,
		"memory=<amount>", amounts).Replace(text.For(host))
	if both == text.For(host) {
		return text
	}
	return finding.Textf("%s", both)
}
