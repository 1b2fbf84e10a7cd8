//go:build e2e

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/hpafix/hpafix/internal/testkit"
)

var (
	historyCount = flag.Int("histories", 3, "how many random histories to play on each Helm")
	firstSeed    = flag.Int("seed", 1, "the seed of the first history")
)

// A history is a release under random steps. Its load is on target, so its autoscaler never asks for fewer pods.
type history struct {
	*release
	*rand.Rand
	major string
	log   []string
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func TestNoHistoryLosesAPod(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		for seed := *firstSeed; seed < *firstSeed+*historyCount; seed++ {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				t.Parallel()
				h := &history{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(major[0]))), major: major}
				h.release = newRelease(t, theCluster(t), oneOf(h, "Deployment", "StatefulSet"),
					append([]string{noMemoryMetric}, healthy...)...)
				h.play()
			})
		}
	})
}

// canFailAndStay gives the chart a hook that fails on demand, and keeps its workload through an uninstall.
func (r *release) canFailAndStay() {
	r.editChart(workloadTemplate, "metadata:\n", "metadata:\n  annotations: {helm.sh/resource-policy: keep}\n")
	Write(r.t, r.chart, "templates/hook.yaml", []byte(`{{ if .Values.fails }}
apiVersion: v1
kind: ConfigMap
metadata: {name: Refused, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
{{ end }}`))
}

func (h *history) play() {
	h.canFailAndStay()
	h.cluster.load.Store(h.namespace, 80)
	h.upgrade(h.major, "--set=replicas=4", "--set=autoscaling.enabled="+oneOf(h, "true", "true", "false"))
	for range 7 {
		oneOf(h, h.scale, h.scale, h.plainUpgrade, h.rollBack, h.uninstall, h.deleteRecords, func() {})()
		h.wrappedStep()
	}
}

// plain runs Helm without hpafix's commands. It may well fail, or cost pods.
func (h *history) plain(args ...string) {
	_, err := h.tryHelm(h.major, args...)
	h.log = append(h.log, fmt.Sprintf("helm %s: failed %v", strings.Join(args, " "), err != nil))
}

func (h *history) values() (flags []string, stated int64) {
	stated = int64(oneOf(h, 2, 3, 4, 5))
	flags = []string{
		fmt.Sprint("--set=replicas=", stated), "--set=fails=" + oneOf(h, "false", "false", "false", "true"),
	}
	if h.IntN(4) == 0 {
		return append(flags, "--set=autoscaling.enabled=false"), stated
	}
	return flags, 0
}

func (h *history) plainUpgrade() {
	flags, _ := h.values()
	h.plain(h.upgradeArgs(slices.Concat(flags, oneOf(h, nil, nil, filtered()))...)...)
}

func (h *history) rollBack() { h.plain("rollback", "shop", oneOf(h, "0", "1", "2")) }

func (h *history) uninstall() {
	h.plain("uninstall", "shop", "--keep-history="+oneOf(h, "true", "false"))
}

func (h *history) deleteRecords() {
	h.kubectl("delete", "secrets", "-l", "owner=helm")
	h.log = append(h.log, "the records are deleted")
}

// scale writes as the HPA controller does.
func (h *history) scale() {
	scale := &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: autoscalingv1.ScaleSpec{Replicas: oneOf[int32](h, 4, 5, 6)},
	}
	update := h.cluster.AppsV1().Deployments(h.namespace).UpdateScale
	if h.kind == "StatefulSet" {
		update = h.cluster.AppsV1().StatefulSets(h.namespace).UpdateScale
	}
	_, err := update(h.t.Context(), "shop", scale, metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
	Must(h.t, err)
	h.log = append(h.log, fmt.Sprint("scaled to ", scale.Spec.Replicas))
}

// spelling draws some flags, and reports whether they are certain to mean a dry run.
func (h *history) spelling() (flags []string, isDry bool) {
	dry := []string{"--dry-run", "--dry-run=server", "--dry-run=true", "-ojson --dry-run"}
	others := []string{
		"", "", "", "--atomic --timeout=20s", "--atomic --timeout=20s", "-ojson", "--dry-run=", "--dry-run=False",
		"--dry-run=none",
		"--dry-run --dry-run=false", "--force", "-ojson --force", "--force=false",
	}
	if h.major == "4" {
		others = append(others, "--take-ownership", "--take-ownership --force-replace --server-side=false",
			"--server-side=false", "--server-side=true", "--force-conflicts", "--dry-run=0")
	}
	drawn := oneOf(h, slices.Concat(dry, others)...)
	return strings.Fields(drawn), slices.Contains(dry, drawn)
}

// written spells out all that a dry run must leave alone.
func (h *history) written() string {
	return h.kubectl("get", "secrets", "-o", "jsonpath={.items[*].metadata.resourceVersion}") +
		h.kubectl("get", "hpa", "-o", "name") +
		h.kubectl("get", h.kind, "--show-managed-fields", "-o",
			`jsonpath={.items[*].metadata.managedFields[?(@.operation=="Apply")].manager}`)
}

func (h *history) wrappedStep() {
	values, stated := h.values()
	flags, isDry := h.spelling()
	verb := oneOf(h, "upgrade --install", "upgrade --install", "upgrade -i", "install", "install --replace")
	args := slices.Concat(strings.Fields(verb),
		[]string{"shop", h.chart, "--yes", "--set=kind=" + h.kind, "-n", h.namespace}, h.release.values, values, flags)
	s, program := h.shell(h.major)
	if h.IntN(3) == 0 { // as a program of its own, to which Helm has not left its flags
		s, program = s.with("HELM_BIN="+program), installed(h.t, h.major).program()
	} else {
		args = append([]string{"hpafix"}, args...)
	}
	killAfter := oneOf(h, 0, 0, 0, 0, 0, time.Duration(200+h.IntN(1500))*time.Millisecond)

	// With autoscaling off, the values ask for a count, and so do those of the revision that Helm may roll back to.
	asked := []int64{stated}
	if text, err := h.tryHelm(h.major, "history", "shop"); err == nil && stated > 0 &&
		strings.Contains(text, "deployed") {
		asked = append(asked, h.deployedCount(text))
	}
	var output bytes.Buffer
	before := h.written()
	counts := h.countsDuring(func() {
		cmd := s.command(program, args...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
		Must(h.t, cmd.Start())
		if killAfter > 0 {
			defer time.AfterFunc(killAfter, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		}
		err := cmd.Wait()
		h.log = append(h.log, fmt.Sprintf("hpafix %s %v %v: %v", verb, values, flags, err))
		h.t.Logf("step: %v", err)
	})
	for i := 1; i < len(counts); i++ {
		if counts[i] < counts[i-1] && !slices.Contains(asked, counts[i]) {
			h.t.Fatalf("the count went %v:\n%s\n%s", counts, strings.Join(h.log, "\n"), &output)
		}
	}
	if (isDry || strings.Contains(output.String(), "nothing was written")) && h.written() != before {
		h.t.Fatalf("a dry run has written:\n%s\n%s", strings.Join(h.log, "\n"), &output)
	}
}

func (h *history) deployedCount(table string) (count int64) {
	for row := range strings.Lines(table) {
		if strings.Contains(row, "\tdeployed") {
			stored := objects(h.t, h.helm(h.major, "get", "manifest", "shop", "--revision", strings.Fields(row)[0]))
			count, _ = At(Find(stored, h.kind+"/shop"), "spec.replicas").(int64)
		}
	}
	return count
}
