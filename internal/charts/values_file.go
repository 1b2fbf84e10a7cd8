package charts

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
)

// File returns the values, under comments on what they do and do not do.
func (m *Values) File(host finding.Host) []byte {
	left, unrepaired := m.leftOver(host)
	var count []string
	if len(m.count.workloads) > 0 {
		adopt := slices.Clone(m.adopt)
		for _, workload := range m.count.workloads {
			adopt = append(adopt, strings.Replace(workload, " ", "/", 1))
		}
		count = append([]string{
			"That would reset a running workload to one pod, so first run `" + host.Hpafix(adopt...) + "`.",
			"Then add this to your values:",
		}, strings.Split(strings.TrimSpace(string(m.count.values.file())), "\n")...)
	}
	var b bytes.Buffer
	for _, section := range []struct {
		heading string
		lines   []string
	}{
		{"Give this file to Helm after your own -f. It was rendered, and sets:", m.fixed},
		{"It cannot help changing these too:", m.besides},
		{"No source has an amount for these. Set the key yourself, or pass --requests:", m.keys},
		{"A value removes replicas from " + strings.Join(m.count.workloads, " and ") + ".", count},
		{"No value was found for these, so they still need hpafix:", left},
		{"Neither this file nor hpafix repairs these:", unrepaired},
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
	if len(m.values) == 0 {
		return append(b.Bytes(), "{}\n"...)
	}
	return append(b.Bytes(), m.values.file()...)
}

// leftOver returns what only hpafix gives the release, and the faults that nothing repairs.
func (m *Values) leftOver(host finding.Host) (left, unrepaired []string) {
	rendered, _ := compare.Read(m.render.Content, compare.ByName(""))
	repaired, _ := compare.Read(m.Manifests(), compare.ByName(""))
	for _, key := range compare.KeysOfBoth(rendered, repaired) {
		if rendered[key] == nil {
			left = append(left, "[add] "+nameOf(repaired[key])+" is not in the chart, so plain Helm would delete it.")
		}
	}
	for _, f := range m.Findings {
		line := fmt.Sprintf("[%s] %s", f.Rule, f.Fault(host))
		switch {
		case f.Rule == "metric-order" && f.Severity == finding.Info: // which today's clusters do not need
		case f.Rule == "replicas" && slices.Contains(m.count.workloads, f.Object.String()):
		case f.Fixed:
			left = append(left, line)
		case f.Severity != finding.Info && (f.Rule != "requests" || len(m.keys) == 0):
			unrepaired = append(unrepaired, line)
		}
	}
	return left, unrepaired
}
