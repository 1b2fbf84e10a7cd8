package postrender_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

// wantedAdvice has what the findings on a case must say, or after "!" must not.
var wantedAdvice = map[string][]string{
	"harm-renamed-metric.yaml": {"Write metrics. hpafix skips this repair", "runs no container web"},
	"harm-wakes-rival.yaml": {
		"repaired true: HorizontalPodAutoscaler shop: spec.behaviour", "Kubernetes would stop both",
	},
	"keda-name-too-long.yaml":          {"KEDA 2.20.0 to 2.21.1"},
	"keda-pod-level-requests.yaml":     {"KEDA before 2.21"},
	"keda-transfer-unnamed.yaml":       {"For the transfer, state name: keda-hpa-web"},
	"keda-auth-wrong-kind.yaml":        {"Add kind: ClusterTriggerAuthentication"},
	"tolerance-default-version.yaml":   {"!Remove"},
	"tolerance-five.yaml":              {"0.05 for 5%"},
	"two-dangling-one-name.yaml":       {"!Keep one", "If it means Deployment shop-frontend"},
	"target-hint-weak.yaml":            {"!frontend"},
	"live-all-crash.yaml":              {"CrashLoopBackOff", "!passes"},
	"live-keda-hpa-lacks-trigger.yaml": {"log of keda-operator"},
	"live-keda-target-advice.yaml":     {"restart keda-operator", "!trigger's address"},
	"live-overlap-pinned.yaml":         {"yet it stays at 8"},
	"live-plain-hpa-asks-keda.yaml":    {"Rewrite this HPA as a ScaledObject"},
	"live-value-runs-away.yaml":        {"use type AverageValue", "!maxReplicas"},
	"late-pod-fault.yaml":              {`"lots", not a quantity`},
	"requests-nested.yaml":             {"resources.web.requests.cpu: 2m"},
	"rollout-hpa-on-template.yaml":     {"Point it at kind Rollout", "!Remove it to let"},
	"rollout-takes-over.yaml":          {"hpafix keeps it"},
	"target-hint-master.yaml":          {"!cache-master"},
	"target-is-daemonset.yaml":         {"DaemonSet till, which has no count"},
}

// Each case is a small fault, or a valid look-alike, whose first line gives the
// right outcome. Those labels are model-labelled, and most were confirmed on
// Kubernetes 1.34 or KEDA 2.20.
func TestCases(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(Root(), "testdata", "cases", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found %v, %v", files, err)
	}
	has := func(result *postrender.Result, levels ...postrender.Severity) bool {
		return slices.ContainsFunc(result.Findings, func(f postrender.Finding) bool {
			return slices.Contains(levels, f.Severity)
		})
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			input, options := Read(t, file), withRequests
			const flags = `(?:# flags: ?(?:-n (\S+)|--kube-version (\S+))? ?(?:--skip (\S+))?)?`
			header := regexp.MustCompile(`^# ([a-z ]+):.*\n` + flags).FindStringSubmatch(string(input))
			options.Namespace, options.KubeVersion = header[2], header[3]
			options.Skip = strings.Fields(header[4])
			result := repair(t, options, input)
			requireConverged(t, options, result.Manifests())
			for _, part := range wantedAdvice[filepath.Base(file)] {
				text, unwanted := strings.CutPrefix(part, "!")
				if strings.Contains(messages(result), text) == unwanted {
					t.Errorf("want %q in:\n%s", part, messages(result))
				}
			}
			faulty := has(result, postrender.Error, postrender.Warning)
			if !map[string]bool{
				"repair": faulty &&
					!has(repair(t, options, result.Manifests()), postrender.Error, postrender.Warning),
				"error":      has(result, postrender.Error),
				"warning":    faulty,
				"not broken": !has(result, postrender.Error),
				"quiet":      !faulty,
			}[header[1]] {
				t.Errorf("want %s, got %v", header[1], result.Findings)
			}
		})
	}
}
