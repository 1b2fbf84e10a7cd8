package charts

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// File returns the values file, with a header of comments on what it repairs and what it does not.
func (v *Values) File(host finding.Host) []byte {
	left := v.findLeftovers(host)
	var b bytes.Buffer
	for _, section := range []struct {
		heading string
		lines   []string
	}{
		{"Give this file to Helm after your own -f. It was rendered with and without each of its keys:", v.purposes},
		{"The file cannot help changing these too:", v.sideEffects},
		{"These differ between any two renders, so the file may change them unseen:", v.random},
		{"These requests are missing, and you gave no amount. Set the key yourself, or pass --requests:",
			v.unsizedRequests},
		{"A value removes replicas from " + enumerate(v.replicas.workloads) + ".", v.replicasAdvice(host)},
		{"These still need hpafix, unless the chart has a safe key that was not found:", left.needed},
		{"These keys are left out:", v.rejected},
		{"These templates call too many helpers to be read to the end, so they may have more keys:", v.truncated},
		{"hpafix would also make these changes, which the cluster can do without:", left.optional},
		{"Neither this file nor hpafix repairs these:", left.unrepaired},
	} {
		if len(section.lines) > 0 {
			b.WriteString("# " + report.Printable(section.heading) + "\n")
		}
		for _, line := range section.lines {
			b.WriteString("#   " + report.Printable(line) + "\n")
		}
	}
	if b.Len() == 0 {
		b.WriteString("# There is nothing to repair.\n")
	}
	if len(v.file) == 0 {
		return append(b.Bytes(), "{}\n"...)
	}
	return append(b.Bytes(), v.file.file()...)
}

func (v *Values) replicasAdvice(host finding.Host) []string {
	if len(v.replicas.workloads) == 0 {
		return nil
	}
	return append([]string{
		"That would reset a running workload to one pod, so first run `" + host.Hpafix(v.adopt...) + "`.",
		"Then add this to your values:",
	}, strings.Split(strings.TrimSpace(string(v.replicas.file())), "\n")...)
}

// leftovers are the repairs that only hpafix makes, and the faults that nothing repairs.
type leftovers struct{ needed, optional, unrepaired []string }

func (v *Values) findLeftovers(host finding.Host) (left leftovers) {
	for _, name := range v.added {
		left.needed = append(left.needed, "[add] "+name+" is not in the chart, so plain Helm would delete it.")
	}
	for _, f := range v.Findings {
		if v.hasAdviceOn(f) {
			continue
		}
		line := fmt.Sprintf("[%s] %s", f.Rule, f.Fault(host))
		if f.Kind == finding.Overlaid && f.Fixed {
			line += " " + f.Fix.Advice.For(host) // The advice names the fields.
		}
		switch {
		case f.Kind == finding.UnsortedMetrics && f.Severity == finding.Info:
			left.optional = append(left.optional, line)
		case f.Fixed:
			left.needed = append(left.needed, line)
		case f.Severity != finding.Info:
			left.unrepaired = append(left.unrepaired, line)
		}
	}
	return left
}

// hasAdviceOn reports whether the header names the values that resolve a finding.
func (v *Values) hasAdviceOn(f *finding.Finding) bool {
	switch {
	case f.Kind == finding.StatedReplicas:
		return slices.Contains(v.replicas.workloads, f.Object.String())
	case len(f.Gaps) > 0 && !f.Fixed:
		return v.hasKeys[f.Object.String()]
	}
	return false
}
