//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// These tests take releases over from the real helm-controller. Each was installed client-side from a chart that
// states 4 pods, and its HPA is at 9.

const (
	scaledTo       = 9
	withServerSide = "  upgrade: {serverSideApply: enabled}\n"
)

// A fluxHistory is one such release, and its repository.
type fluxHistory struct {
	*release
	// hub has the HelmRelease. It is the release itself unless that runs behind a kubeConfig.
	hub        *release
	repository gitRepository
	charts     *repository
	spec       string
}

func newFluxHistory(t *testing.T, spec string, isBehindKubeConfig bool) *fluxHistory {
	hub := newRelease(t, clusterWithFlux(t), "Deployment")
	h := &fluxHistory{release: hub, hub: hub, charts: newRepository(t, "1.0.0")}
	hub.cluster.playSourceController(t, hub.namespace, h.charts)
	h.spec = spec + `  install: {serverSideApply: false}
  values: {replicas: 4, resources: {requests: {cpu: 100m, memory: 128Mi}},
    autoscaling: {maxReplicas: 9, cpu: {averageValue: 100m}}}
`
	if isBehindKubeConfig {
		h.release = newRelease(t, clusterWithCollector(t), "Deployment")
		hub.kubectl("create", "secret", "generic", "spoke",
			"--from-literal=value="+h.kubectl("config", "view", "--flatten", "--minify"))
		h.spec += fmt.Sprintf("  kubeConfig: {secretRef: {name: spoke}}\n  releaseName: shop\n"+
			"  targetNamespace: %s\n  storageNamespace: %[1]s\n", h.namespace)
	}
	h.repository = newGitRepository(t, h.charts, h.spec)
	h.repository.shell = h.repository.with("KUBECONFIG=" + hub.cluster.kubeconfig)
	h.repository.write("clusters/prod/apps.yaml", fluxKustomization("apps", "./apps/prod", ""))
	h.repository.write("apps/prod/kustomization.yaml", "namespace: "+hub.namespace+"\nresources: [release.yaml]\n")
	bootstrap := fluxKustomization("flux-system", "./clusters/prod", "")
	hub.apply(strings.Replace(bootstrap, ", namespace: flux-system", "", 1))
	h.commit("Ready=True")
	h.putUnderLoad()
	h.awaitPods(scaledTo)
	return h
}

// edit adds some fields to the HelmRelease in the repository.
func (h *fluxHistory) edit(fields string) {
	h.spec += fields
	h.repository.write("apps/prod/release.yaml",
		helmRepository(h.charts.URL)+helmRelease("shop", fromRepository+h.spec))
}

// commit plays kustomize-controller, and waits for a condition of the HelmRelease.
func (h *fluxHistory) commit(condition string) {
	h.hub.apply(h.repository.run(h.t, "sh", "-c", "kustomize build apps/prod"))
	h.hub.awaitFlux(condition)
}

// hpafix runs a command in the repository, and returns all that it said, and its status.
func (h *fluxHistory) hpafix(arguments string) string {
	return h.repository.with("KUBECONFIG="+h.cluster.kubeconfig).
		run(h.t, "sh", "-c", "hpafix "+arguments+" 2>&1; echo exit $?")
}

func (h *fluxHistory) adopt() string { return h.hpafix("adopt shop --yes -n " + h.namespace) }

func (h *fluxHistory) takeOver() string {
	return h.hpafix("flux --path clusters/prod --kube-context test --yes")
}

// requireNoWrite checks that some commands change neither the workload's owners, nor a record, nor the repository.
func (h *fluxHistory) requireNoWrite(commands func()) {
	state := func() string {
		return h.kubectl("get", "secrets", "-o", "yaml") + h.repository.read("apps/prod/hpafix.yaml") +
			h.kubectl("get", "deployment", "shop", "-o", "jsonpath={.metadata.managedFields[*].manager}")
	}
	before := strings.Fields(state())
	commands()
	after := strings.Fields(state())
	if !slices.Equal(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after))) {
		h.t.Fatal("something was written")
	}
}

func TestAClientSideReleaseIsTakenOverOnlyWithServerSideApply(t *testing.T) {
	t.Parallel()
	h := newFluxHistory(t, "", false)
	h.requireNoWrite(func() {
		requireContains(t, h.adopt(), "exit 1", "flux --path CLUSTER --kube-context")
		requireContains(t, h.takeOver(), "exit 1", "set spec.upgrade.serverSideApply: enabled")
	})
	h.edit(withServerSide)
	h.requireUndisturbed(func() {
		requireContains(t, h.takeOver(), "exit 0", "updated apps/prod/hpafix.yaml")
		h.commit("Ready=True UpgradeSucceeded")
	})
}

func TestAReleaseBehindAKubeConfigKeepsItsRecordsAndItsPods(t *testing.T) {
	t.Parallel()
	h := newFluxHistory(t, "", true)
	records := h.kubectl("get", "secrets", "-o", "yaml")
	h.requireUndisturbed(func() {
		requireContains(t, h.adopt(), "exit 0", "no record was edited", "spec.upgrade.serverSideApply: enabled")
		h.hub.reconcile()
		if h.kubectl("get", "secrets", "-o", "yaml") != records {
			t.Fatal("a record has changed")
		}
		requireContains(t, h.hpafix("flux --path clusters/prod --adopted"), "exit 1", "serverSideApply: enabled")
		h.edit(withServerSide)
		requireContains(t, h.hpafix("flux --path clusters/prod --adopted"), "exit 0")
		h.commit("Ready=True UpgradeSucceeded")
	})
}

func TestATakeOverStopsWhereTheFirstServerSideApplyWouldFail(t *testing.T) {
	for reason, operation := range map[string]string{
		"duplicate entries": "path: /spec/template/spec/containers/0/env, " +
			"value: [{name: A, value: hunter2}, {name: A, value: hunter2}]",
		"not declared in schema": "path: /spec/template/spec/containers/0/colour, value: hunter2",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			h := newFluxHistory(t, "  postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, "+
				"patch: '- {op: add, "+operation+"}'}]}}]\n", false)
			h.edit(withServerSide)
			h.requireNoWrite(func() {
				for _, said := range []string{h.takeOver(), h.adopt()} {
					requireContains(t, said, "exit 1", "would refuse its first server-side apply", reason)
					if strings.Contains(said, "hunter2") {
						t.Errorf("a value is quoted: %s", said)
					}
				}
			})
		})
	}
}

// No command can stop these two histories, so the policy must.
func TestOnlyThePolicyKeepsThePodsWhenFluxAppliesTheOldCount(t *testing.T) {
	driftAfterAdoption := func(h *fluxHistory, _ bool) {
		h.edit(withServerSide + "  driftDetection: {mode: enabled}\n")
		h.commit("Ready=True")
		requireContains(h.t, h.adopt(), "exit 0", "drift detection still resets the count")
		h.reconcile()
		requireContains(h.t, h.hpafix("flux --path clusters/prod --adopted"), "exit 0")
		h.commit("Ready=True UpgradeSucceeded")
	}
	failedFirstUpgrade := func(h *fluxHistory, hasPolicy bool) {
		h.edit("  upgrade: {serverSideApply: enabled, remediation: {retries: 1, remediateLastFailure: true}}\n")
		said := h.takeOver()
		requireContains(h.t, said, "exit 0")
		if isNamed := strings.Contains(said, "Deployment shop can fall to one pod"); isNamed == hasPolicy {
			h.t.Errorf("the plan is wrong about the policy:\n%s", said)
		}
		// Flux retries only if the values have changed too.
		h.spec = strings.Replace(h.spec, "values: {", "values: {changed: true, ", 1)
		h.edit("  postRenderers: [{kustomize: {patches: [{target: {kind: HorizontalPodAutoscaler}, " +
			"patch: '- {op: add, path: /spec/maxReplicas, value: -1}'}]}}]\n")
		h.commit("Stalled=True RetriesExceeded")
	}
	for name, history := range map[string]func(*fluxHistory, bool){
		"drift after adoption": driftAfterAdoption, "failed first upgrade": failedFirstUpgrade,
	} {
		for _, hasPolicy := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, policy %v", name, hasPolicy), func(t *testing.T) {
				t.Parallel()
				h := newFluxHistory(t, "", false)
				if hasPolicy {
					h.applyPolicy()
					h.requireUndisturbed(func() { history(h, true) })
					return
				}
				counts := h.countsDuring(func() { history(h, false) })
				t.Logf("the count went %v", counts)
				if slices.Min(counts) == scaledTo {
					t.Error("no pod went, so this history does not test the policy")
				}
			})
		}
	}
}
