//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	helmcli "github.com/hpafix/hpafix/internal/helm"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// asPrinted runs the command that some output holds in backticks, with nothing filled in but the chart.
func (r *release) asPrinted(major, output, holding string) string {
	r.t.Helper()
	output += "`" + strings.Join(printedLines(output), " && ") + "`"
	for _, command := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(output, -1) {
		if strings.Contains(command[1], holding) {
			s, helm := r.shell(major)
			path := strings.Join([]string{
				filepath.Dir(helm), filepath.Dir(hpafix), filepath.Dir(tool("current", "kubectl")), os.Getenv("PATH"),
			}, ":")
			script := strings.Replace(command[1], "CHART", r.chart, 1)
			// A preview is followed by its last part without diff.
			if _, arguments, isPreview := strings.Cut(script, "helm hpafix diff upgrade"); isPreview {
				script += " && helm hpafix upgrade --yes" + arguments
			}
			return s.with("PATH="+path).run(r.t, "sh", "-c", "exec 2>&1; "+script)
		}
	}
	r.t.Fatalf("no command with %q in:\n%s", holding, output)
	return ""
}

func TestARollbackToARevisionThatCannotScaleGetsItsCount(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment",
			append([]string{"--set=replicas=5", noMemoryMetric}, withPercentage...)...)
		r.editChart(hpaTemplate, "  metrics:\n",
			"  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}\n  metrics:\n")
		r.upgrade(major)
		r.awaitPods(5)
		// The new autoscaler works, and takes pods away while Helm waits for a claim that is never bound.
		output := r.mustFail(major, "--yes", exampleRequests, "--atomic", "--timeout=20s", "--add",
			Write(t, t.TempDir(), "claim.yaml", []byte(unboundClaim)))
		requireContains(t, output, "Deployment shop will roll", "scaled Deployment shop back to 5 pods")
		r.staysAt(5)

		r.mustWrap(major, exampleRequests)
		r.awaitPods(minReplicas)
		r.asPrinted(major, output, "rollback")
		r.staysAt(5)
	})
}

func TestAnUpgradeThatLandsAfterThePlanCostsNoPod(t *testing.T) {
	t.Parallel()
	r := running(t, "3", "Deployment", false)
	s, helm := r.shell("3")
	// This Helm lets a plain upgrade in, just before the real run.
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in upgrade*--dry-run*) ;; upgrade*) %[1]s upgrade shop %s -n %s "+
		"--reuse-values ;; esac\nexec %[1]s \"$@\"\n",
		helm, r.chart, r.namespace)
	racing := Write(t, t.TempDir(), "racing", []byte(script))
	Must(t, os.Chmod(racing, 0o700))
	r.requireUndisturbed(func() {
		_, err := s.with("HELM_BIN="+racing).try(hpafix, r.upgradeArgs("--yes", "-n", r.namespace)...)
		requireContains(t, err, "run this again")
	})
}

func TestAnAutoscalerThatCannotBeSeenKeepsItsCount(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment",
		append([]string{"--set=autoscaling.enabled=false"}, withRequests...)...)
	outside := r.helm("3",
		append([]string{"template", "shop", chart, "--show-only", hpaTemplate}, withPercentage...)...)
	r.apply(outside)
	r.putUnderLoad()
	r.mustWrap("3")
	r.awaitPods(maxReplicas)
	r.kubectl("create", "role", "deployer", "--verb=*", "--resource=secrets,deployments")
	r.kubectl("create", "rolebinding", "deployer", "--role=deployer", "--user=nobody")
	r.requireUndisturbed(func() {
		requireContains(t, r.mustFail("3", "--kube-context=nobody"), "would get replicas: 2 and fall from 6",
			"--with")
		output := r.mustWrap("3", "--kube-context=nobody", "--with", Write(t, t.TempDir(), "hpa.yaml", []byte(outside)))
		if strings.Contains(output, "scaledobjects") {
			t.Errorf("KEDA is not installed, yet:\n%s", output)
		}
	})
}

func TestAutoscalingCanBeTurnedOffAgain(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		r.mustWrap(major, "--yes")
		if counts := r.countsDuring(func() { r.mustWrap(major, fixedAtThree...) }); !slices.Equal(counts,
			[]int64{2, 3}) {
			t.Errorf("the count went %v", counts)
		}
	})
}

func TestAnUnknownFieldStopsOnlyAServerSideApply(t *testing.T) {
	t.Parallel()
	r := running(t, "4", "Deployment", false)
	r.editChart(hpaTemplate, "  metrics:\n", "  colour: red\n  metrics:\n")
	r.requireUndisturbed(func() {
		requireContains(t, r.mustFail("4", "--yes"), "a server-side apply would", "colour")
		r.mustWrap("4", "--yes", "--server-side=false", "--disable-openapi-validation")
	})
}

func TestLoginsWorkAsUnderPlainHelm(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		dir := t.TempDir()
		// The first login takes longer than any request may.
		login := Write(t, dir, "login", fmt.Appendf(nil, `#!/bin/sh
[ -t 0 ] || exit 1
[ -e %[1]s/done ] || { echo 'enter the code WXYZ' >&2; sleep "$WAIT"; touch %[1]s/done; }
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'
`, dir, adminToken))
		Must(t, os.Chmod(login, 0o700))
		as := func(user string) string {
			return Write(t, t.TempDir(), "kubeconfig",
				[]byte(strings.Replace(string(Read(t, r.cluster.kubeconfig)), "token: "+adminToken, user, 1)))
		}
		byPlugin := as("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always, command: " +
			login + "}")
		long := filepath.Join(dir, strings.Repeat("long", 30))
		Must(t, os.Mkdir(long, 0o700))
		s, helm := r.shell(major)
		screen, err := s.with("KUBECONFIG="+byPlugin, "WAIT=0", "TMPDIR="+long).onTerminal(t, "", helm,
			append([]string{"hpafix"}, r.upgradeArgs("-n", r.namespace)...)...)
		requireContains(t, fmt.Sprint(screen, err), "enter the code WXYZ", "REVISION: 1", "<nil>")
		if major == "4" {
			Must(t, os.Remove(filepath.Join(dir, "done")))
			screen, err = s.with("KUBECONFIG="+byPlugin, "WAIT=32").onTerminal(t, "", hpafix, "adopt", "shop", "-n",
				r.namespace)
			requireContains(t, fmt.Sprint(screen, err), "nothing to do", "<nil>")
		}

		byOIDC := as("auth-provider: {name: oidc, config: {client-id: a, idp-issuer-url: " +
			"'https://127.0.0.1:1', id-token: " + oidcToken + "}}")
		r.mustWrap(major, "--kubeconfig", byOIDC)
	})
}

func TestTheNamespaceSurvivesJoinedFlags(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", healthy...)
		requireContains(t, r.mustWrap(major, "-ojson", "--wait"), `"namespace":"`+r.namespace)
		r.editChart(hpaTemplate, "metadata:\n", "metadata:\n  namespace: {{ $.Release.Namespace }}\n")
		requireContains(t, r.helm(major, "hpafix", "template", "shop", r.chart, "-s"+hpaTemplate, "-q"),
			"namespace: "+r.namespace)
	})
}

func TestAdoptServesAsAHook(t *testing.T) {
	t.Parallel()
	r := newRelease(t, theCluster(t), "Deployment", healthy...)
	hook := []string{"--yes", "--if-exists", "--no-backup"}
	r.adopt("3", hook...)
	r.upgrade("3")
	r.awaitPods(minReplicas)
	r.requireUndisturbed(func() {
		r.adopt("3", hook...)
		r.upgrade("3", filtered()...)
	})
	if files, _ := os.ReadDir(r.dir); len(files) > 0 {
		t.Errorf("left in the working directory: %v", files)
	}
}

func TestHelmCompletesHpafixAndItsOwnArguments(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		r := running(t, major, "Deployment", false)
		s, helm := r.shell(major)
		for typed, want := range map[string]string{
			"doc": "doctor", "upgrade sh": "shop", "upgrade shop c --overl": "--overlay",
			"upgrade shop c --reuse-v": "--reuse-values",
		} {
			requireContains(t, s.with("HELM_NAMESPACE="+r.namespace).run(t, helm,
				strings.Fields("__complete hpafix "+typed)...), want)
		}
	})
}

func TestTheParserKnowsWhichOfHelmsFlagsTakeAValue(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		for _, verb := range []string{"install", "upgrade", "template", "rollback"} {
			flags := regexp.MustCompile(`(?m)^  (?:-\w,|   ) --([\w-]+)( \w+ )?`).FindAllStringSubmatch(installed(t,
				major).do(t, verb, "--help"), -1)
			for _, flag := range flags {
				if takes := flag[2] != ""; takes != helmcli.TakesValue(verb, flag[1]) {
					t.Errorf("%s --%s takes a value: %v", verb, flag[1], takes)
				}
			}
			if len(flags) < 25 {
				t.Errorf("%s has only %d flags", verb, len(flags))
			}
		}
	})
}
