//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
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
	// isPlain is set if hpafix had no part in the newest revision, or could not make its rollbacks safe.
	isPlain bool
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func TestNoHistoryLosesAPodOrAClaim(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		for seed := *firstSeed; seed < *firstSeed+*historyCount; seed++ {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				t.Parallel()
				h := &history{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(major[0]))), major: major}
				h.release = newRelease(t, clusterWithCollector(t), []string{"Deployment", "StatefulSet"}[seed%2],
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

// withClaims gives a StatefulSet a claim for each pod, which is deleted when it scales down.
func (r *release) withClaims() {
	r.editChart(workloadTemplate, "  podManagementPolicy: Parallel\n", `  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`)
}

// claims returns the UIDs of those that are not on their way out, once the controllers have come to rest.
func (r *release) claims() (uids []string) {
	r.t.Helper()
	eventually(r.t, func() error {
		w, err := r.workloads().Get(r.t.Context(), "shop", metav1.GetOptions{})
		if err == nil && (At(w.Object, "status.observedGeneration") != w.GetGeneration() ||
			At(w.Object, "status.replicas") != At(w.Object, "spec.replicas")) {
			err = fmt.Errorf("not at rest: %v", w.Object["status"])
		}
		return err
	})
	claims, err := r.cluster.CoreV1().PersistentVolumeClaims(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	Must(r.t, err)
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp == nil && len(claim.OwnerReferences) == 0 {
			uids = append(uids, string(claim.UID))
		}
	}
	return uids
}

func (h *history) play() {
	h.canFailAndStay()
	h.withClaims()
	h.cluster.load.Store(h.namespace, 80)
	h.upgrade(h.major, "--set=replicas=4", "--set=autoscaling.enabled="+oneOf(h, "true", "true", "false"))
	h.isPlain = true
	for range 14 {
		oneOf(h, h.scale, h.scale, h.plainUpgrade, h.postRenderedUpgrade, h.postRenderedUpgrade, h.plainRollback,
			h.plainRollback, h.plainRollback, h.ownRollback, h.ownRollback, h.ownUpgrade, h.ownUpgrade, h.ownUpgrade,
			h.ownUpgrade, h.ownUpgrade, oneOf(h, h.uninstall, h.deleteRecords))()
	}
}

// A revision is what one asks for.
type revision struct {
	Replicas    int64
	Autoscaling struct {
		Enabled     bool
		MinReplicas int64
	}
}

// floor is the autoscaler's minimum, or without one the values' replicas.
func (r revision) floor() int64 {
	if r.Autoscaling.Enabled {
		return r.Autoscaling.MinReplicas
	}
	return r.Replicas
}

func (h *history) drawValues() (r revision, flags []string) {
	r.Replicas, r.Autoscaling.Enabled, r.Autoscaling.MinReplicas = oneOf[int64](h, 2, 3, 4, 5), h.IntN(3) > 0,
		oneOf[int64](h, 2, 3)
	return r, []string{fmt.Sprintf("--set=replicas=%d,autoscaling.enabled=%t,autoscaling.minReplicas=%d,fails=%t",
		r.Replicas, r.Autoscaling.Enabled, r.Autoscaling.MinReplicas, h.IntN(4) == 0)}
}

// storedValues returns the values of a revision, if it exists.
func (h *history) storedValues(number int) (r revision) {
	if text, err := h.tryHelm(h.major, "get", "values", "shop", "--all", "-ojson",
		fmt.Sprint("--revision=", number)); err == nil {
		Must(h.t, json.Unmarshal([]byte(text), &r))
	}
	return r
}

// revisions returns the newest, and the last one that succeeded, or 0.
func (h *history) revisions() (newest, succeeded int) {
	records, err := h.cluster.CoreV1().Secrets(h.namespace).
		List(h.t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	Must(h.t, err)
	for _, record := range records.Items {
		number, _ := strconv.Atoi(record.Labels["version"])
		newest = max(newest, number)
		if status := record.Labels["status"]; status == "deployed" || status == "superseded" {
			succeeded = max(succeeded, number)
		}
	}
	return newest, succeeded
}

// A step is one command, and what it may cost.
type step struct {
	// floor is the fewest pods and claims that it may leave, if there were more.
	floor                 int64
	mayLosePods, isExempt bool
	makesPlainRevision    bool
}

// check runs a command, and holds the workload to the one rule.
func (h *history) check(s step, command func() (name string, err error)) {
	claimsBefore := h.claims()
	newestBefore, _ := h.revisions()
	var name string
	var err error
	counts := h.countsDuring(func() { name, err = command() })
	h.log = append(h.log, fmt.Sprintf("%s: pods %v: %.600v", name, counts, err))
	if newest, _ := h.revisions(); newest != newestBefore {
		h.isPlain = s.makesPlainRevision
	}
	least := min(counts[0], s.floor)
	kept := slices.DeleteFunc(h.claims(), func(uid string) bool { return !slices.Contains(claimsBefore, uid) })
	switch {
	case s.isExempt:
	case slices.Min(counts) < least && !s.mayLosePods:
		h.t.Fatalf("the pods fell below %d:\n%s", least, strings.Join(h.log, "\n"))
	case int64(len(kept)) < min(least, int64(len(claimsBefore))):
		h.t.Fatalf("%d of %d claims are left:\n%s", len(kept), len(claimsBefore), strings.Join(h.log, "\n"))
	}
}

// upgradeTo returns the step of an upgrade. If Helm rolls that back, the earlier revision's floor counts too.
func (h *history) upgradeTo(r revision, flags []string) step {
	s := step{floor: r.floor()}
	_, err := h.cluster.AutoscalingV2().HorizontalPodAutoscalers(h.namespace).
		Get(h.t.Context(), "shop", metav1.GetOptions{})
	if err == nil && r.Autoscaling.Enabled { // it keeps a working autoscaler, so it lowers nothing
		s.floor = maxReplicas
	}
	if _, succeeded := h.revisions(); succeeded > 0 && slices.Contains(flags, "--atomic") {
		s.floor = min(s.floor, h.storedValues(succeeded).floor())
	}
	return s
}

func (h *history) helmCommand(args ...string) func() (string, error) {
	return func() (string, error) {
		_, err := h.tryHelm(h.major, args...)
		return "helm " + strings.Join(args, " "), err
	}
}

// conflictFlag draws the flag that Helm 4 needs to take a field from its owner.
func (h *history) conflictFlag() []string {
	if h.IntN(3) == 0 || h.major == "3" {
		return nil
	}
	return []string{"--force-conflicts"}
}

func (h *history) plainUpgrade() {
	_, flags := h.drawValues()
	h.check(step{isExempt: true, makesPlainRevision: true},
		h.helmCommand(h.upgradeArgs(append(flags, h.conflictFlag()...)...)...))
}

// postRenderedUpgrade follows a stop's command, as a user would.
func (h *history) postRenderedUpgrade() {
	r, flags := h.drawValues()
	flags = slices.Concat(flags, oneOf(h, nil, nil, nil, []string{"--atomic", "--timeout=20s"}, []string{"--force"}))
	if !slices.Contains(flags, "--force") {
		flags = append(flags, h.conflictFlag()...)
	}
	upgrade := h.helmCommand(h.upgradeArgs(append(flags, filtered("--drop-replicas=always")...)...)...)
	s := h.upgradeTo(r, flags)
	s.makesPlainRevision = !r.Autoscaling.Enabled // it cannot write replicas back
	h.check(s, func() (string, error) {
		name, err := upgrade()
		if strings.Contains(fmt.Sprint(err), "To keep the pods") {
			h.asPrinted(h.major, err.Error(), " adopt shop ")
			name, err = upgrade()
			if strings.Contains(fmt.Sprint(err), "To keep the pods") {
				h.t.Fatalf("the printed command does not get past the stop: %v\n%s", err, strings.Join(h.log, "\n"))
			}
		}
		if h.kind == "StatefulSet" && r.Autoscaling.Enabled { // as the manual asks for one that deletes volumes
			_, _ = h.tryHelm(h.major, "hpafix", "adopt", "shop", "--yes", "--no-backup")
		}
		return name, err
	})
}

// drawRollback returns the step of a rollback to one of the last few revisions, and its arguments.
func (h *history) drawRollback() (step, []string) {
	newest, _ := h.revisions()
	to := max(newest-1-h.IntN(3), 1)
	return step{floor: h.storedValues(to).floor()},
		append([]string{"rollback", "shop", fmt.Sprint(to)}, h.conflictFlag()...)
}

func (h *history) plainRollback() {
	s, args := h.drawRollback()
	s.mayLosePods, s.makesPlainRevision = h.isPlain, true
	h.check(s, h.helmCommand(args...))
}

func (h *history) ownRollback() {
	s, args := h.drawRollback()
	h.check(s, h.helmCommand(slices.Concat([]string{"hpafix"}, args, []string{"--yes"})...))
}

func (h *history) uninstall() {
	h.check(step{floor: maxReplicas, makesPlainRevision: true},
		h.helmCommand("uninstall", "shop", "--keep-history="+oneOf(h, "true", "false")))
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
		"", "", "", "", "", "", "", "", "", "", "", "", "--atomic --timeout=20s", "--atomic --timeout=20s", "-ojson",
		"--dry-run=", "--dry-run=False",
		"--dry-run=none",
		"--dry-run --dry-run=false", "--force", "-ojson --force", "--force=false",
	}
	if h.major == "4" {
		others = append(others, "--take-ownership", "--take-ownership --force-replace --server-side=false",
			"--server-side=false", "--server-side=true", "--dry-run=0")
		others = append(others, slices.Repeat([]string{
			"--force-conflicts", "--force-conflicts --atomic --timeout=20s",
		}, 6)...)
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

func (h *history) ownUpgrade() {
	r, values := h.drawValues()
	flags, isDry := h.spelling()
	verb := oneOf(h, "upgrade --install", "upgrade --install", "upgrade --install", "upgrade -i", "install --replace")
	args := slices.Concat(strings.Fields(verb),
		[]string{"shop", h.chart, "--yes", "--set=kind=" + h.kind, "-n", h.namespace}, h.values, values, flags)
	s, program := h.shell(h.major)
	if h.IntN(3) == 0 { // as a program of its own, to which Helm has not left its flags
		s, program = s.with("HELM_BIN="+program), installed(h.t, h.major).program()
	} else {
		args = append([]string{"hpafix"}, args...)
	}
	killAfter := oneOf(h, 0, 0, 0, 0, 0, 0, 0, time.Duration(200+h.IntN(1500))*time.Millisecond)

	var output bytes.Buffer
	before := h.written()
	h.check(h.upgradeTo(r, flags), func() (string, error) {
		cmd := s.command(program, args...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
		Must(h.t, cmd.Start())
		if killAfter > 0 {
			defer time.AfterFunc(killAfter, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		}
		err := cmd.Wait()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, output.Bytes()[max(output.Len()-400, 0):])
		}
		return fmt.Sprintf("hpafix %s %v %v", verb, values, flags), err
	})
	if (isDry || strings.Contains(output.String(), "nothing was written")) && h.written() != before {
		h.t.Fatalf("a dry run has written:\n%s\n%s", strings.Join(h.log, "\n"), &output)
	}
}
