//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// histories are the ways in which one Helm may follow another.
var histories = map[string]struct {
	installer, upgrader string
	flags               []string
}{
	"helm3":             {"3", "3", nil},
	"helm4":             {"4", "4", nil},
	"3then4-client":     {"3", "4", []string{"--server-side=false"}},
	"3then4-serverside": {"3", "4", []string{"--server-side=true"}},
}

// running returns a release that was installed without hpafix and has settled.
func running(t *testing.T, major, kind string, scaled bool, env ...string) *release {
	r := newRelease(t, theCluster(t), kind, healthy...)
	r.env = env
	r.upgrade(major)
	if scaled {
		r.putUnderLoad()
		r.awaitPods(maxReplicas)
	} else {
		r.awaitPods(minReplicas)
	}
	return r
}

func (r *release) adopt(major string, args ...string) string {
	r.t.Helper()
	return r.helm(major, append([]string{"hpafix", "adopt", "shop"}, args...)...)
}

func TestAdoptCostsNoPod(t *testing.T) {
	for name, h := range histories {
		for _, kind := range []string{"Deployment", "StatefulSet"} {
			for _, scaled := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s/%s/scaled=%v", name, kind, scaled), func(t *testing.T) {
					t.Parallel()
					r, upgrade := running(t, h.installer, kind, scaled), slices.Concat(filtered(), h.flags)
					r.requireUndisturbed(func() {
						requireContains(t, r.adopt(h.upgrader, "--yes"), "Done.")
						requireContains(t, r.adopt(h.upgrader), "nothing to do")
						r.upgrade(h.upgrader, upgrade...)
						r.helm(h.upgrader, append([]string{"rollback", "shop", "1"}, h.flags...)...)
						r.upgrade(h.upgrader, upgrade...)
					})
					r.putUnderLoad()
					r.awaitPods(maxReplicas)
				})
			}
		}
	}
}

func TestWithoutAdoptTheUpgradeDips(t *testing.T) {
	for name, h := range histories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Server-side apply spares a count that the HPA has taken over.
			r := running(t, h.installer, "Deployment", name == "helm3" || name == "3then4-client")
			counts := r.countsDuring(func() { r.upgrade(h.upgrader, slices.Concat(filtered("--offline"), h.flags)...) })
			if !slices.Contains(counts, 1) {
				t.Errorf("the count went %v", counts)
			}
		})
	}
}

var fixedAtThree = []string{"--set", "autoscaling.enabled=false,replicas=3"}

func TestRollbackToNoAutoscalerGetsThatCount(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.upgrade(major, fixedAtThree...)
		r.upgrade(major)
		r.putUnderLoad()
		r.awaitPods(maxReplicas)
		if plan := r.adopt(major, "--yes"); strings.Contains(plan, "revision 1") {
			t.Errorf("the revision without an autoscaler was edited:\n%s", plan)
		}
		r.upgrade(major, filtered()...)
		// Otherwise the HPA could scale up again in the moment before Helm deletes it.
		r.cluster.load.Delete(r.namespace)
		r.cluster.kubectl(t, "patch", "hpa", "shop", "-n", r.namespace, "--patch",
			`{"spec": {"behavior": {"scaleUp": {"selectPolicy": "Disabled"}}}}`)
		rollback := []string{"rollback", "shop", "1"}
		if major == "4" {
			rollback = append(rollback, "--force-conflicts")
		}
		r.helm(major, rollback...)
		r.awaitPods(3)
	})
}

func TestAdoptCoversTurningAutoscalingOn(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		r.upgrade(major, fixedAtThree...)
		r.awaitPods(3)
		r.cluster.load.Store(r.namespace, 80) // on target, so that the new HPA keeps the count
		requireContains(t, r.adopt(major), "nothing to do")
		coming := Write(t, r.dir, "coming.yaml",
			[]byte(r.helm(major, append([]string{"template", "shop", chart}, healthy...)...)))
		r.requireUndisturbed(func() {
			r.adopt(major, coming, "--yes")
			r.upgrade(major, filtered()...)
		})
	})
}

func TestAdoptAsksSavesAndRestores(t *testing.T) {
	for driver, major := range map[string]string{"secret": "4", "configmap": "3"} {
		t.Run(driver, func(t *testing.T) {
			t.Parallel()
			r := running(t, major, "Deployment", false, "HELM_DRIVER="+driver)
			s, helm := r.shell(major)
			stored := func() string {
				return r.cluster.kubectl(t, "get", driver, "-n", r.namespace, "-l", "owner=helm", "-o",
					"jsonpath={..data}{..labels}")
			}
			records := stored()
			manifest := r.helm(major, "get", "manifest", "shop")
			metadata := r.helm(major, "get", "metadata", "shop")

			requireContains(t, r.adopt(major, "--dry-run"), "remove spec.replicas of Deployment shop from revision 1")
			_, err := r.tryHelm(major, "hpafix", "adopt", "shop")
			requireContains(t, err, "pass --yes")
			screen, _ := s.onTerminal(t, "n\n", helm, "hpafix", "adopt", "shop", "-n", r.namespace)
			requireContains(t, screen, "Go ahead?", "nothing was changed")
			if files, _ := os.ReadDir(r.dir); len(files) > 0 || stored() != records {
				t.Fatalf("something was written: %v", files)
			}

			_, err = s.onTerminal(t, "y\n", helm, "hpafix", "adopt", "shop", "-n", r.namespace)
			Must(t, err)
			note := "# hpafix: Deployment " + r.namespace + "/shop had replicas: 2\n"
			if r.helm(major, "get", "manifest", "shop") != note+strings.Replace(manifest, "  replicas: 2\n", "", 1) ||
				r.helm(major, "get", "metadata", "shop") != metadata {
				t.Error("more than the line has changed")
			}
			backups, err := filepath.Glob(filepath.Join(r.dir, "state", "hpafix", "hpafix-adopt-shop-*.json"))
			Must(t, err)
			if info, err := os.Stat(backups[0]); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the backup: %v, %v", info, err)
			}
			r.cluster.kubectl(t, "replace", "-f", backups[0])
			if stored() != records {
				t.Error("the backup did not restore the records")
			}
		})
	}
}

func TestAdoptNamesTheCause(t *testing.T) {
	t.Parallel()
	r := running(t, "4", "Deployment", false)
	s, _ := r.shell("4")
	for cause, args := range map[string][]string{
		"release blog not found":           {"blog"},
		"no permission to list":            {"shop", "--kube-context=nobody"},
		"does not accept your credentials": {"shop", "--kube-token=wrong"},
		"cannot reach the cluster":         {"shop", "--kube-apiserver=https://" + freeAddresses(t, 1)[0]},
	} {
		_, err := s.with("HELM_NAMESPACE="+r.namespace).try(hpafix, append([]string{"adopt", "--yes"}, args...)...)
		requireContains(t, err, "exit status 2", cause)
	}
	_, err := r.tryHelm("4", "hpafix", "adopt", "shop", "--kube-context", "nobody")
	requireContains(t, err, "no permission to list")
}
