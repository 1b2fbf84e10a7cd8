//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func (r *release) awaitHealthy() {
	r.t.Helper()
	eventually(r.t, func() error {
		if report, err := r.live("doctor", "--fail-on=warning"); err != nil || !strings.Contains(report, "1 healthy") {
			return fmt.Errorf("%w:\n%s", err, report)
		}
		return nil
	})
}

func (r *release) patchHPA(spec string) {
	r.kubectl("patch", "hpa", "shop", "--patch", "spec: {"+spec+"}")
}

// forbidAlarms runs doctor over and over, and fails the test for any finding, until the result is called.
func (r *release) forbidAlarms() (end func()) {
	stop, done := make(chan struct{}), make(chan int)
	go func() {
		for looks := 0; ; looks++ {
			select {
			case <-stop:
				done <- looks
				return
			case <-time.After(300 * time.Millisecond):
			}
			if report, _ := r.live("doctor", "-v"); !strings.Contains(report, "1 healthy") ||
				strings.Contains(report, "To do") {
				r.t.Errorf("a false alarm:\n%s", report)
			}
		}
	}()
	return func() {
		close(stop)
		r.t.Logf("doctor looked %d times", <-done)
	}
}

func TestDoctorRaisesNothingAtAnyMomentOfASoundLife(t *testing.T) {
	for name, window := range map[string]string{"a short window": "10", "the default window": "null"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, theCluster(t), "Deployment", healthy...)
			r.upgrade("4", filtered()...)
			defer r.forbidAlarms()()
			if window != "null" {
				r.patchHPA("behavior: {scaleDown: {stabilizationWindowSeconds: " + window + "}}")
			}
			for round := range 2 {
				r.cluster.sharedLoad.Store(r.namespace, 470) // which takes all six pods
				r.awaitPods(maxReplicas)
				r.kubectl("set", "env", "deployment/shop", fmt.Sprint("ROUND=", round))
				r.kubectl("rollout", "status", "deployment/shop")
				r.cluster.sharedLoad.Store(r.namespace, 20)
				r.staysAt(map[string]int{"10": minReplicas, "null": maxReplicas}[window])
			}
			report, err := r.live("doctor", "-v")
			Must(t, err)
			requireContains(t, report, map[string]string{
				"10":   "to 2, because all metrics were below their targets",
				"null": "The scale-down window of 5m0s holds the count at 6",
			}[window])
		})
	}
}

func TestDoctorSaysWhyTheCountDoesNotMove(t *testing.T) {
	burst := func(r *release) {
		r.putUnderLoad()
		r.awaitPods(maxReplicas)
		r.cluster.load.Delete(r.namespace)
	}
	for name, c := range map[string]struct {
		cause func(*release)
		want  []string
	}{
		"unready pods": {func(r *release) {
			r.cluster.unready.Store(r.namespace, true)
			r.cluster.load.Store(r.namespace, 150)
		}, []string{"not-growing", "2 of them are not ready"}},
		"growth is forbidden": {func(r *release) {
			r.patchHPA("behavior: {scaleUp: {selectPolicy: Disabled}}")
			r.putUnderLoad()
		}, []string{"not-growing", "scaleUp.selectPolicy is Disabled"}},
		"a slow policy": {func(r *release) {
			r.patchHPA("behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 900}]}}")
			r.putUnderLoad()
		}, []string{"not-growing", "within 15m"}},
		"memory keeps pods": {func(r *release) {
			r.scaleDownAtOnce()
			r.cluster.memory.Store(r.namespace, "76Mi")
			burst(r)
		}, []string{"memory holds it at 4 pods", "shrinks only at 56%"}},
		"idle cpu": {func(r *release) {
			r.kubectl("set", "resources", "deployment/shop", "--requests=cpu=20m")
			r.cluster.load.Store(r.namespace, 25)
		}, []string{"at-maximum", "all but idle"}},
		"shrinking is forbidden": {func(r *release) {
			r.patchHPA("behavior: {scaleDown: {selectPolicy: Disabled}}")
			burst(r)
		}, []string{"at-maximum", "scaleDown.selectPolicy is Disabled"}},
		"a script puts the count back": {func(r *release) {
			for range 3 {
				r.kubectl("scale", "deployment/shop", "--replicas=1")
				r.kubectl("wait", "deployment/shop", "--for=jsonpath={.spec.replicas}=2", "--timeout=2m")
			}
		}, []string{"contested-count", "something else keeps setting"}},
		"it flaps": {func(r *release) {
			r.scaleDownAtOnce()
			for range 5 {
				r.cluster.sharedLoad.Store(r.namespace, 240)
				r.awaitPods(3)
				r.cluster.sharedLoad.Store(r.namespace, 20)
				r.awaitPods(minReplicas)
			}
		}, []string{"contested-count", "it flaps"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, theCluster(t), "Deployment", healthy...)
			r.upgrade("4", filtered()...)
			r.awaitPods(minReplicas)
			r.kubectl("rollout", "status", "deployment/shop")
			c.cause(r)
			r.awaitDiagnosis(c.want...)
		})
	}
}

func TestDoctorFindsACountThatTheNextUpgradePutsBack(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.upgrade(major)
		r.awaitDiagnosis("replicas", "the field manager helm sets replicas", "helm hpafix diff upgrade shop")
		r.cluster.sharedLoad.Store(r.namespace, 400)
		r.awaitHealthy() // the controller now owns the field, so only the record tells
		report, err := r.live("doctor", "--helm-records", "-o", "json", "--fail-on=error")
		Must(t, err)
		requireContains(t, report, "in revision 1 of release shop, it sets replicas: 2", `"at risk"`,
			`"tool": "helm"`,
			`"currentReplicas"`, "helm hpafix diff upgrade shop")

		r.kubectl("annotate", "hpa", "shop", "hpafix/skip=replcas")
		report, err = r.live("doctor")
		requireContains(t, fmt.Sprint(report, err), "1 not judged", "<nil>")
	})
}
