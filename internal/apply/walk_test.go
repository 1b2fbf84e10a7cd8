package apply_test

import (
	"flag"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/apply/applytest"
)

var longestHistory = flag.Int("steps", 4, "the most steps in a history, the install included")

// renders are what the chart can make of the workload, by name.
var renders = []struct {
	name string
	apply.Manifest
}{
	{"autoscaled", chart(3, working(2, 9))},
	{"a lower maximum", chart(3, working(2, 4))},
	{"a broken HPA", chart(5, broken(9))},
	{"3 pods", chart(3, apply.Autoscaler{})},
	{"8 pods and Retain", retaining(chart(8, apply.Autoscaler{}))},
	{"parked", chart(0, working(2, 9))},
	{"renamed", apply.Manifest{}},
}

// A step is one thing that a user or an autoscaler does to a release.
type step struct {
	name string
	// take returns the release after the step, and how the step has broken the rule, if it has.
	take func(applytest.Release) (applytest.Release, error)
}

func TestTheRuleHoldsInEveryShortHistory(t *testing.T) {
	// The walk keeps almost nothing, so the collector would otherwise run all the time.
	percent := debug.SetGCPercent(2000)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	for name, empty := range map[string]applytest.Release{
		"client-side":                  {Method: apply.ClientSide},
		"server-side":                  {Method: apply.ServerSide},
		"client-side, custom resource": {Method: apply.ClientSide, Live: apply.Object{IsCustom: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			empty.HasClaims = true
			w := &walker{t: t, steps: allSteps(empty.Method), seen: map[state]int{}}
			for _, tool := range []applytest.Tool{applytest.PlainHelm, applytest.PostRenderer, applytest.HelmHpafix} {
				for _, render := range renders[:len(renders)-1] {
					install := upgradeStep(render.name, applytest.Upgrade{Tool: tool, Render: render.Manifest})
					w.walk(empty, []step{install}, 0)
				}
			}
			t.Logf("checked %d steps from %d states", w.taken, len(w.seen))
		})
	}
}

// A walker visits each state of a release once, with the most steps that any history has left there.
type walker struct {
	t     *testing.T
	steps []step
	seen  map[state]int
	path  []string
	taken int
}

func (w *walker) walk(r applytest.Release, steps []step, depth int) {
	for _, s := range steps {
		w.taken++
		w.path = append(w.path[:depth], s.name)
		next, err := s.take(r)
		if err != nil {
			w.t.Fatalf("%v, after:\n%s\nfrom %+v", err, strings.Join(w.path, "\n"), r)
		}
		left := *longestHistory - len(w.path)
		if left == 0 {
			continue
		}
		if key := stateOf(next); w.seen[key] < left {
			w.seen[key] = left
			w.walk(next, w.steps, depth+1)
		}
	}
}

// A state is a release in a form that a map takes for a key.
type state string

// stateOf keeps the revisions that a later step can reach: the base, and the last three.
func stateOf(r applytest.Release) state {
	key := []byte{
		byte(r.Live.Replicas), byte(r.Live.Owners), flags(r.Live.Exists, r.Live.DeletesClaims), byte(r.Autoscaler.Max),
	}
	for i, revision := range r.Revisions {
		if i < len(r.Revisions)-3 && revision.Status != applytest.Deployed {
			continue
		}
		m := revision.Manifest
		key = append(key, byte(revision.Status), byte(m.Replicas.Count), byte(m.Removed), byte(m.Autoscaler.Max),
			flags(m.Exists, m.Replicas.IsStated, m.Autoscaler.Works, m.WhenScaled == apply.Delete, m.HadDelete,
				m.WrittenIn != 0, m.WrittenIn == revision.Number))
	}
	return state(key)
}

func flags(all ...bool) (bits byte) {
	for i, isSet := range all {
		if isSet {
			bits |= 1 << i
		}
	}
	return bits
}

func allSteps(method apply.Method) []step {
	// Helm 4 needs the flag to take a count from an autoscaler.
	plain := applytest.Flags{ForceConflicts: method == apply.ServerSide}
	atomic := plain
	atomic.Atomic = true
	steps := []step{
		{"scale to 7", scaleTo(7)}, {"scale to 2", scaleTo(2)}, {"uninstall --keep-history", uninstall},
		{"helm hpafix rollback", ownRollback(1, plain)}, {"helm hpafix rollback by two", ownRollback(2, plain)},
		{"helm rollback", plainRollback(plain)},
		upgradeStep("autoscaled",
			applytest.Upgrade{Tool: applytest.PlainHelm, Render: renders[0].Manifest, Flags: plain}),
	}
	for _, render := range renders {
		for _, u := range []applytest.Upgrade{
			{Tool: applytest.Helmfile},
			{Tool: applytest.Terraform, Flags: plain},
			{Tool: applytest.PostRenderer, Flags: plain},
			{Tool: applytest.PostRenderer, Flags: plain, Failure: applytest.AfterApply},
			{Tool: applytest.PostRenderer, Flags: atomic, Failure: applytest.BeforeApply},
			{Tool: applytest.HelmHpafix, Flags: plain},
			{Tool: applytest.HelmHpafix, Flags: plain, Failure: applytest.BeforeApply},
			{Tool: applytest.HelmHpafix, Flags: atomic, Failure: applytest.AfterApply},
		} {
			u.Render = render.Manifest
			steps = append(steps, upgradeStep(render.name, u))
		}
	}
	return steps
}

func scaleTo(count int64) func(applytest.Release) (applytest.Release, error) {
	return func(r applytest.Release) (applytest.Release, error) {
		if r.Live.Replicas == 0 {
			return r, nil
		}
		return r.Scale(count), nil
	}
}

func uninstall(r applytest.Release) (applytest.Release, error) {
	if len(r.Revisions) == 0 {
		return r, nil
	}
	return r.Uninstall(), nil
}

// plainRollback checks nothing: only a rollback right after hpafix's apply is promised, and those steps try it.
func plainRollback(flags applytest.Flags) func(applytest.Release) (applytest.Release, error) {
	return func(r applytest.Release) (applytest.Release, error) {
		if to := r.Newest().Number - 1; to > 0 {
			r, _ = r.HelmRollback(to, flags)
		}
		return r, nil
	}
}

func ownRollback(back int, flags applytest.Flags) func(applytest.Release) (applytest.Release, error) {
	return func(r applytest.Release) (applytest.Release, error) {
		to := r.Newest().Number - back
		if to < 1 {
			return r, nil
		}
		after, trace := r.Rollback(to, flags)
		return after, applytest.CheckRollback(r, after, flags, trace)
	}
}

func upgradeStep(render string, u applytest.Upgrade) step {
	name := fmt.Sprintf("%s to %s, failure %d, %+v", u.Tool, render, u.Failure, u.Flags)
	return step{name, func(r applytest.Release) (applytest.Release, error) {
		after, trace := r.Upgrade(u)
		return after, applytest.CheckUpgrade(r, after, u, trace)
	}}
}

func working(least, most int64) apply.Autoscaler {
	return apply.Autoscaler{Exists: true, Works: true, Min: least, Max: most}
}

func broken(most int64) apply.Autoscaler {
	return apply.Autoscaler{Exists: true, Min: 2, Max: most}
}

// chart returns a render that states a count, and deletes claims when it scales down.
func chart(count int64, autoscaler apply.Autoscaler) apply.Manifest {
	return apply.Manifest{Exists: true, Replicas: apply.Stated(count), WhenScaled: apply.Delete, Autoscaler: autoscaler}
}

func retaining(m apply.Manifest) apply.Manifest {
	m.WhenScaled = apply.Retain
	return m
}
