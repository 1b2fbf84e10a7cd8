//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// soundValues leave the test chart one fault, its replicas, so that no repair rolls a pod. They take the minimum.
const soundValues = `resources: {requests: {cpu: 100m, memory: 128Mi}}
autoscaling: {minReplicas: %d, cpu: {type: Utilization, averageUtilization: 80, averageValue: null}}
`

// refusedMinimum is above the chart's maximum.
const refusedMinimum = 9

// requireTakeOver goes through the life of a release under some tool. deploy takes the autoscaler's minimum,
// and returns the tool's failure.
func (r *release) requireTakeOver(deployPlain func(), prepare func(), deploy func(minimum int) error) {
	r.t.Helper()
	deployPlain()
	r.putUnderLoad()
	r.awaitPods(maxReplicas)
	r.kubectl("rollout", "status", "deployment/shop")
	r.requireUndisturbed(func() {
		prepare()
		Must(r.t, deploy(minReplicas))
		Must(r.t, deploy(minReplicas+1))
		requireContains(r.t, strings.Join(strings.Fields(fmt.Sprint(deploy(refusedMinimum))), " "),
			"hpafix stops, because")
	})
	if got := *r.hpa().Spec.MinReplicas; got != minReplicas+1 {
		r.t.Errorf("the autoscaler's minimum is %d", got)
	}
}

// inNamespace moves a recipe from the namespace shop to the release's.
func (r *release) inNamespace(recipe string) string {
	return strings.NewReplacer(`namespace = "shop"`, `namespace = "`+r.namespace+`"`, "namespace: shop",
		"namespace: "+r.namespace,
		"namespace=shop", "namespace="+r.namespace, "-n shop", "-n "+r.namespace, "-n, shop", "-n, "+
			r.namespace).Replace(recipe)
}

// terraform returns what applies the manual's recipe, or only its plain release, with some values, and what plans it.
func (r *release) terraform() (s shell, apply func(isPlain bool, values string) error) {
	t := r.t
	s = user(t, newHelm("3", t.TempDir()))
	provider, err := filepath.Glob(filepath.Join(tool("hosts", "../plugins"), "*/hashicorp/helm/*/*"))
	Must(t, err)
	s = s.with("TF_CLI_ARGS=-no-color", "TF_CLI_CONFIG_FILE="+Write(t, s.dir, "tofurc", fmt.Appendf(nil,
		"provider_installation {\n dev_overrides {\n \"hashicorp/helm\" = %q\n }\n}\n", provider[0])))
	// The kubeconfig's current context is not the provider's, and sees no release.
	kubeconfig := Write(t, s.dir, "kubeconfig", Read(t, r.cluster.kubeconfig))
	context := strings.TrimSpace(r.kubectl("config", "current-context"))
	s.run(t, "kubectl", "config", "use-context", "nobody", "--kubeconfig", kubeconfig)
	copyOfChart(t, s, "shop", [3]string{"templates/large.yaml", "",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {a: {{ repeat 1000000 "x" }} }}`})
	whole := strings.NewReplacer("~/.kube/config", kubeconfig, `"prod"`, `"`+context+`"`, chart, "./shop").
		Replace(r.inNamespace(recipe(t, "terraform", "helm_release")))
	return s, func(isPlain bool, values string) error {
		text := whole
		if plain, _, _ := strings.Cut(whole, "  postrender"); isPlain {
			text = plain + "}\n"
		}
		Write(t, s.dir, "main.tf", []byte(text))
		Write(t, s.dir, "values.yaml", []byte(values))
		_, err := s.try(tool("hosts", "tofu"), "apply", "-auto-approve")
		return err
	}
}

func TestTerraformTakesOverAndLosesNoPod(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment")
	s, apply := r.terraform()
	r.requireTakeOver(func() { Must(t, apply(true, fmt.Sprintf(soundValues, minReplicas))) }, func() {},
		func(minimum int) error { return apply(false, fmt.Sprintf(soundValues, minimum)) })

	Must(t, apply(false, fmt.Sprintf(soundValues, minReplicas)))
	requireContains(t, s.run(t, tool("hosts", "tofu"), "plan"), "No changes")
	Write(t, s.dir, "hpafix.yaml", []byte("skip: [bounds]\n"))
	requireContains(t, s.run(t, tool("hosts", "tofu"), "plan"), "1 to add, 1 to change")
}

func TestTerraformTurnsAutoscalingOnAndLosesNoPod(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment")
	_, apply := r.terraform()
	values := fmt.Sprintf(soundValues, minReplicas) + "replicas: 6\n"
	Must(t, apply(false, strings.Replace(values, "autoscaling: {", "autoscaling: {enabled: false, ", 1)))
	r.putUnderLoad()
	r.awaitPods(maxReplicas)
	r.requireUndisturbed(func() { Must(t, apply(false, values)) })
}

func TestTerraformTurnsAutoscalingOffAndARollbackLosesNoPod(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment")
	s, apply := r.terraform()
	values := fmt.Sprintf(soundValues, minReplicas) + "replicas: 6\n"
	Must(t, apply(false, values))
	r.putUnderLoad()
	r.awaitPods(maxReplicas)
	r.requireUndisturbed(func() {
		Must(t, apply(false, strings.Replace(values, "autoscaling: {", "autoscaling: {enabled: false, ", 1)))
		r.helm("3", "rollback", "shop")

		// A script that hides hpafix's failure cannot empty the release.
		careless := r.script("hpafix --no-such-flag | cat\n")
		text := strings.Replace(string(Read(t, s.dir+"/main.tf")), `"hpafix"`, fmt.Sprintf("%q", careless), 1)
		Write(t, s.dir, "main.tf", []byte(text))
		_, err := s.try(tool("hosts", "tofu"), "apply", "-auto-approve")
		requireContains(t, err, "HpafixStopped")
	})
}

func TestHelmfileTakesOverAndLosesNoPod(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment")
		s := user(t, installed(t, major)).with("KUBECONFIG="+r.cluster.kubeconfig, "KUBECACHEDIR="+r.cluster.dir,
			"HELMFILE_UPGRADE_NOTICE_DISABLED=1")
		sync := func(file string, minimum int) error {
			Write(t, s.dir, "helmfile.yaml", []byte(file))
			Write(t, s.dir, "values.yaml", fmt.Appendf(nil, soundValues, minimum))
			_, err := s.try(tool("current", "helmfile"), "sync", "--skip-deps")
			return err
		}
		file := r.inNamespace(recipe(t, "helmfile", "postRendererArgs"))
		r.requireTakeOver(func() {
			// With the hook, which must pass a first install.
			Must(t, sync(strings.ReplaceAll(file, "    postRenderer", "    #"), minReplicas))
		}, func() {}, func(minimum int) error {
			// Helm 4 shows nothing of what a post-renderer says.
			report := filepath.Join(s.dir, "report.txt")
			if err := sync(strings.Replace(file, "Args: [", "Args: [--report="+report+", ", 1), minimum); err != nil {
				return fmt.Errorf("%w\n%s", err, Read(t, report))
			}
			return nil
		})

		// The sync that turns autoscaling off stops once, and the hook does not undo the printed command.
		off := strings.Replace(file, "values: [values.yaml]",
			"values: [values.yaml, {replicas: 8, autoscaling: {enabled: false}}]", 1)
		counts := r.countsDuring(func() {
			r.asPrinted(major, fmt.Sprint(sync(off, minReplicas)), " adopt shop ")
			Must(t, sync(off, minReplicas))
			r.helm(major, "rollback", "shop")
		})
		if slices.Min(counts) < maxReplicas {
			t.Errorf("the count went %v", counts)
		}
		if backups, _ := filepath.Glob(filepath.Join(s.dir, "hpafix-adopt-*")); len(backups) > 0 {
			t.Errorf("the hook left %s", backups)
		}
	})
}
