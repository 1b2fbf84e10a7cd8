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

// applyPolicy puts deploy/keep-replicas.yaml in force for the release's namespace, as 1.34 spells it.
func (r *release) applyPolicy() {
	r.apply(strings.NewReplacer("k8s.io/v1\n", "k8s.io/v1beta1\n", "ame: keep-replicas", "ame: "+r.namespace).
		Replace(string(Read(r.t, filepath.Join(Root(), "deploy", "keep-replicas.yaml")))) +
		fmt.Sprintf("  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}\n",
			r.namespace))
	eventually(r.t, func() error {
		if r.kubectl("patch", "deployment/shop", "--dry-run=server", "-p", `{"spec": {"replicas": null}}`, "-o",
			"jsonpath={.spec.replicas}") == "1" {
			return errors.New("it is not yet in force")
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
