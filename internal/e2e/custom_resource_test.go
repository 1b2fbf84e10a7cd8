//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hpafix/hpafix/internal/apply"
)

// deploy runs `helm hpafix upgrade --install` with some values of the chart in testdata/app.
func (h *history) deploy(values string) {
	h.t.Helper()
	h.helm(h.major, "hpafix", "upgrade", "--install", "shop", appChart, "--yes", h.kindValues(), "--set="+values)
}

func (h *history) requireLive(pods int64, deletesClaims bool) {
	h.t.Helper()
	live := h.read().workloads["web"].Live
	if live.Replicas != pods || live.DeletesClaims != deletesClaims || live.Owners&apply.Others != 0 {
		h.t.Fatalf("got %+v", live)
	}
}

// This CRD has no default for replicas, so a Rollout that Helm creates without it has no such field.
func TestARolloutGetsTheCountThatItsRevisionAsksFor(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		h := newHistory(t, major, [2]string{"argoproj.io/v1alpha1", "Rollout"})
		h.deploy("replicas=3")
		h.deploy("hpa=false,replicas=8")
		h.requireLive(8, false)

		h.deploy("replicas=6")
		h.helm(major, "uninstall", "shop", "--keep-history")
		h.helm(major, "hpafix", "rollback", "shop", "3")
		h.requireLive(6, false)
		h.deploy("hpa=false,replicas=7")
		h.requireLive(7, false)
	})
}

func TestRetainReachesACustomResourceBeforeAnyPodGoes(t *testing.T) {
	t.Parallel()
	h := newHistory(t, "3", [2]string{"apps.kruise.io/v1beta1", "StatefulSet"})
	h.deploy("replicas=6,whenScaled=Delete")
	h.requireLive(6, true)
	h.deploy("hpa=false,replicas=3,whenScaled=Retain")
	h.requireLive(3, false)

	// The post-renderer cannot write, so it prints the patch.
	h.deploy("whenScaled=Delete")
	upgrade := slices.Concat([]string{"upgrade", "shop", appChart, h.kindValues(), "--set=whenScaled=Retain"},
		filtered())
	h.asPrinted("3", fmt.Sprint(h.try(upgrade...)), "kubectl patch")
	h.helm("3", upgrade...)
	h.requireLive(3, false)
}
