//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// policyFile returns a file of deploy/ as Kubernetes 1.34 spells it, under the name of the release's namespace.
func (r *release) policyFile(name string) string {
	return strings.NewReplacer("k8s.io/v1\n", "k8s.io/v1beta1\n", "ame: keep-replicas", "ame: "+r.namespace).
		Replace(string(Read(r.t, filepath.Join(Root(), "deploy", name))))
}

// applyPolicy puts the policy in force for the release's namespace alone. The release must run several pods.
func (r *release) applyPolicy() {
	r.apply(r.policyFile("keep-replicas-anchor.yaml"))
	r.apply(r.policyFile("keep-replicas.yaml") +
		fmt.Sprintf("        - {key: kubernetes.io/metadata.name, operator: In, values: [%s]}\n", r.namespace))
	eventually(r.t, func() error {
		if r.countAfter("null", "helm") == "1" {
			return errors.New("it is not yet in force")
		}
		return nil
	})
}

// countAfter returns the count that the workload would have after a field manager has set replicas.
func (r *release) countAfter(replicas, manager string) string {
	return r.kubectl("patch", "deployment/shop", "--dry-run=server", "--field-manager="+manager,
		"--patch", `{"spec": {"replicas": `+replicas+`}}`, "--output", "jsonpath={.spec.replicas}")
}

func TestThePolicyHoldsEveryFallButToZeroOrByHand(t *testing.T) {
	t.Parallel()
	r := running(t, "3", "Deployment", true)
	r.applyPolicy()
	for _, c := range []struct{ replicas, manager, want string }{
		{"3", "helm", "6"}, {"0", "helm", "0"}, {"8", "helm", "8"},
		{"3", "kubectl-edit", "3"}, {"1", "kubectl-edit", "6"},
	} {
		if got := r.countAfter(c.replicas, c.manager); got != c.want {
			t.Errorf("%s sets %s, and the workload gets %s, want %s", c.manager, c.replicas, got, c.want)
		}
	}
	r.kubectl("label", "namespace", r.namespace, "hpafix/keep-replicas=false")
	eventually(t, func() error {
		if got := r.countAfter("3", "helm"); got != "3" {
			return fmt.Errorf("a namespace that has opted out keeps %s", got)
		}
		return nil
	})
}

func TestThePolicyKeepsTheCountOfAnUnadoptedRelease(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", true)
		r.applyPolicy()
		r.requireUndisturbed(func() { r.upgrade(major, filtered("--offline")...) })
		r.kubectl("delete", "hpa", "shop")
		eventually(t, func() error {
			if got := r.kubectl("patch", "deployment/shop", "-p", `{"spec": {"replicas": 1}}`, "-o",
				"jsonpath={.spec.replicas}"); got != "1" {
				return fmt.Errorf("without an autoscaler, it keeps %s", got)
			}
			return nil
		})
	})
}
