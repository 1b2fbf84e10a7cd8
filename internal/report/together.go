package report

import (
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Together shows as one the findings that have one cause and one fix. It is for text; programs get each apart.
func Together(findings []*finding.Finding, host finding.Host) (shown []*finding.Finding) {
	type key struct {
		object *scaling.Object
		text   string
	}
	places, counts := map[key]int{}, map[key]int{}
	for _, f := range findings {
		var k key
		isIdleOverlay := f.Rule == "overlay" && f.Object == nil && f.Severity == finding.Info
		switch {
		case isIdleOverlay:
			k.text = f.At.Object().File()
		case isMissingRequest(f):
			k = key{f.Object, strings.ReplaceAll(f.Message(host), scaling.Memory, scaling.CPU) + string(f.Severity)}
		}
		i, isKnown := places[k]
		if counts[k]++; !isKnown || k.text == "" {
			places[k], shown = len(shown), append(shown, f)
			continue
		}
		joined := *shown[i]
		if isIdleOverlay {
			joined.Problem = finding.Textf("%d overlays match nothing here, and may be for other releases.", counts[k])
			joined.Fix.Advice = finding.Text{}
		} else if f.Message(host) != joined.Message(host) {
			joined.Problem, joined.Fix.Advice = ofBoth(f.Problem, host), ofBoth(f.Fix.Advice, host)
		}
		shown[i] = &joined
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
