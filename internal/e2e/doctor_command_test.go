//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// printedLines returns those that a report gives for a shell.
func printedLines(report string) []string {
	return regexp.MustCompile(`(?m)^  (echo|hpafix|helm) .*$`).FindAllString(report, -1)
}

// pasteAndDeploy runs the lines that a report ends with, and then the last one without diff. It returns the preview.
func (r *release) pasteAndDeploy(major, report string) (preview string) {
	r.t.Helper()
	lines := printedLines(report)
	if len(lines) == 0 {
		r.t.Fatalf("no command in:\n%s", report)
	}
	s, helm := r.shell(major)
	s = s.with("PATH=" + strings.Join([]string{filepath.Dir(helm), filepath.Dir(hpafix), os.Getenv("PATH")}, ":"))
	run := func(script string) string {
		return s.run(r.t, "sh", "-ec", strings.Replace(script, "CHART", r.chart, 1))
	}
	preview = run(strings.Join(lines, "\n"))
	run(strings.Replace(lines[len(lines)-1], " diff ", " ", 1))
	return preview
}

func TestDoctorsCommandRaisesTheMaximumInASpikeAndRollsNoPod(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.mustWrap(major)
		r.cluster.sharedLoad.Store(r.namespace, 720)
		r.awaitPods(maxReplicas)
		report := r.awaitDiagnosis("at-maximum", "maxReplicas: 9", "to 6, because cpu was above its target")
		before := r.pods()

		requireContains(t, r.pasteAndDeploy(major, report), "maxReplicas: 9")

		r.awaitPods(9)
		r.awaitHealthy()
		after := r.pods()
		if slices.ContainsFunc(before, func(pod string) bool { return !slices.Contains(after, pod) }) {
			t.Errorf("the pods went from %v to %v", before, after)
		}
	})
}

func TestDoctorsCommandEndsWhatARolloutDoesToMemory(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	r.mustWrap("4")
	r.cluster.memory.Store(r.namespace, "80Mi")
	report := r.awaitDiagnosis("memory adds pods in a rollout", "hpafix suggest shop")

	requireContains(t, r.pasteAndDeploy("4", report), "memory:")

	r.awaitHealthy()
}
