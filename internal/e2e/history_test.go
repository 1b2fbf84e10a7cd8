//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/apply/applytest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

var (
	historyCount = flag.Int("histories", 4, "how many random histories to play on each Helm")
	firstSeed    = flag.Int("seed", 1, "the seed of the first history")
	onlyLosses   = flag.Bool("only-losses", false, "fail only for lost pods or claims, as for an earlier release")
)

var appChart = filepath.Join(Root(), "testdata", "app")

// A history is a release under random steps, each as the manual describes it. Every step must keep the rule for pods
// and volumes, and end as the model predicts.
type history struct {
	*release
	*rand.Rand
	major, apiVersion string
	// isKept is set if Helm leaves the workload behind, and isRough if commands are also killed or oddly spelt.
	isKept, isRough bool
	// isSlow delays each of hpafix's own requests.
	isSlow *atomic.Bool

	now reading
	// name is that of the workload in the last upgrade.
	name            string
	log             []string
	marks, compared int
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func TestNoHistoryLosesAPodOrAClaim(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		for seed := *firstSeed; seed < *firstSeed+*historyCount; seed++ {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				t.Parallel()
				h := newHistory(t, major, [][2]string{
					{"apps/v1", "Deployment"}, {"apps/v1", "StatefulSet"}, {"apps.kruise.io/v1beta1", "StatefulSet"},
				}[seed%3])
				h.Rand = rand.New(rand.NewPCG(uint64(seed), uint64(major[0])))
				h.isRough = seed%4 == 0
				h.isKept = h.isRough && h.IntN(2) == 0
				h.play()
				t.Logf("%d steps, %d of them compared with the model", len(h.log), h.compared)
			})
		}
	})
}

var installCRDs sync.Once

// newHistory takes the workload's API version and kind.
func newHistory(t *testing.T, major string, kind [2]string) *history {
	c := clusterWithCollector(t)
	installCRDs.Do(func() {
		crds := filepath.Join(Root(), "testdata", "crds.yaml")
		c.kubectl(t, "apply", "-f", crds)
		c.kubectl(t, "wait", "--for=condition=Established", "-f", crds)
	})
	h := &history{release: newRelease(t, c, kind[1]), major: major, apiVersion: kind[0], name: workloadNames[0]}
	h.chart = appChart
	h.isSlow = h.throughSlowProxy()
	h.apply(h.helm(major, "template", appChart, "--set=name=marker,replicas=0,hpa=false", h.kindValues()))
	h.now = h.read()
	return h
}

func (h *history) kindValues() string  { return "--set=apiVersion=" + h.apiVersion + ",kind=" + h.kind }
func (h *history) isCustom() bool      { return h.apiVersion != "apps/v1" }
func (h *history) hasRealClaims() bool { return h.kind == "StatefulSet" && !h.isCustom() }

func (h *history) play() {
	h.upgradeBy(oneOf(h, applytest.PlainHelm, applytest.PlainHelm, applytest.PostRenderer, applytest.HelmHpafix))
	by := func(tool applytest.Tool) func() { return func() { h.upgradeBy(tool) } }
	steps := slices.Concat(
		slices.Repeat([]func(){by(applytest.HelmHpafix)}, 5),
		slices.Repeat([]func(){h.scale, h.ownRollback, by(applytest.PostRenderer)}, 3),
		[]func(){by(applytest.Helmfile), by(applytest.Helmfile), by(applytest.Terraform), by(applytest.PlainHelm)},
		[]func(){h.uninstall},
	)
	if h.isRough {
		steps = append(steps, h.deleteRecords, h.roughUpgrade, h.roughUpgrade, h.roughUpgrade, h.roughUpgrade)
	}
	for range 10 {
		oneOf(h, steps...)()
	}
}

// A step is one command.
type step struct {
	// predict returns what the model makes of the command, for the workload of a name.
	predict func(name string, r applytest.Release) (applytest.Release, applytest.Trace)
	// run returns the command for the log, and how it has failed.
	run func() (string, error)
	// isExempt is set if the rule does not cover the command, and isUnmodelled if the model does not.
	isExempt, isUnmodelled bool
}

// take runs a step, and returns the predicted trace of each workload.
func (h *history) take(s step) map[string]applytest.Trace {
	before := h.now
	var command string
	var err error
	counts := h.watchCounts(func() {
		command, err = s.run()
		h.now = h.read()
	})
	h.log = append(h.log, fmt.Sprintf("%s: pods %v: %v", command, counts, err))

	predicted := map[string]applytest.Release{}
	traces := map[string]applytest.Trace{}
	for _, name := range workloadNames {
		predicted[name], traces[name] = s.predict(name, before.workloads[name])
		real := traces[name]
		real.Counts = counts[name]
		real.ClaimsKept = claimsKept(before, h.now, name)
		if loss := real.CheckFloor(); loss != nil && !s.isExempt {
			h.fail("%s: the rule is broken: %v", name, loss)
		}
	}
	if *onlyLosses || s.isUnmodelled || !before.isModelled || isRefusedByOldHelm(err) {
		return traces
	}
	h.compare(before, predicted, traces, err)
	return traces
}

// isRefusedByOldHelm knows two failures of Helm 3.15 that the model lacks. It ends a rollback half way at an object
// that the newest revision lacks. And it takes revision 9 for later than 10, so if 9 is uninstalled it installs.
func isRefusedByOldHelm(err error) bool {
	text := fmt.Sprint(err)
	return strings.Contains(text, " with the name ") || strings.Contains(text, "cannot re-use a name")
}

// compare compares the release with the model's prediction.
func (h *history) compare(
	before reading, predicted map[string]applytest.Release, traces map[string]applytest.Trace, err error,
) {
	var stops, fails bool
	for _, trace := range traces {
		stops = stops || trace.Stop != apply.NoStop
		fails = fails || trace.HasFailed
	}
	if (err != nil) != (stops || fails) {
		h.fail("the model has a stop: %t, and a failure: %t", stops, fails)
	}
	for _, name := range workloadNames {
		want := predicted[name]
		switch {
		case stops && traces[name].Stop == apply.NoStop: // the other workload has stopped the step
			want = before.workloads[name]
		case fails && !traces[name].HasFailed: // a conflict over the other workload has failed it
			continue
		case isRace(before.workloads[name], want, traces[name]):
			continue
		}
		got := h.now.workloads[name]
		if summary(got) != summary(want) {
			h.fail("%s ends as\n%s\nand the model has\n%s\nfrom\n%s", name, summary(got), summary(want),
				summary(before.workloads[name]))
		}
	}
	h.compared++
}

// isRace reports whether the result depends on when an autoscaler syncs. One with new bounds may overwrite the count
// that Helm sets just then, and one that is gone by the end of the step may have had time to act.
func isRace(before, after applytest.Release, trace applytest.Trace) bool {
	running := before.Live.Replicas
	if trace.Coming.Replicas.IsStated && after.Autoscaler.Bound(running) != running {
		return true
	}
	for _, passing := range []apply.Autoscaler{before.Autoscaler, trace.Coming.Autoscaler} {
		staysInForce := passing.Min == after.Autoscaler.Min && passing.Max == after.Autoscaler.Max
		isOutside := func(count int64) bool { return passing.Bound(count) != count }
		if !staysInForce && slices.ContainsFunc(trace.Counts, isOutside) {
			return true
		}
	}
	return false
}

// summary has what the model must get right: the running workload, and the fields of each stored revision.
func summary(r applytest.Release) string {
	text := fmt.Sprintf("exists %t, %d pods, deletes claims %t;", r.Live.Exists, r.Live.Replicas, r.Live.DeletesClaims)
	// Helm keeps ten revisions.
	for _, revision := range r.Revisions[max(len(r.Revisions)-8, 0):] {
		count := "-"
		if revision.Replicas.IsStated {
			count = fmt.Sprint(revision.Replicas.Count)
		}
		text += fmt.Sprintf(" %d: %s %s had %d;", revision.Number, count, revision.WhenScaled, revision.Removed)
	}
	return text
}

func (h *history) fail(format string, args ...any) {
	h.t.Helper()
	h.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(h.log, "\n"))
}
