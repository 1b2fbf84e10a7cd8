//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/apply/applytest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// This file reads a release of the chart in testdata/app from the cluster into the model. It shares no code with
// hpafix's own reader.

// workloadNames are the two that a history renames its workload between.
var workloadNames = []string{"web", "api"}

// A reading is the release at one moment.
type reading struct {
	// workloads has the model of each, by name.
	workloads map[string]applytest.Release
	// claims has the UIDs of each workload's claims, by the ordinal of their pod.
	claims map[string]map[int]types.UID
	// isModelled is false if a revision is pending, or was applied in another way than this Helm's default.
	isModelled bool
}

type storedRelease struct {
	Version     int
	Manifest    string
	Info        struct{ Status string }
	ApplyMethod string `json:"apply_method"`
}

func (h *history) objectsOfKind() dynamic.ResourceInterface {
	resource := schema.FromAPIVersionAndKind(h.apiVersion, h.kind).GroupVersion().
		WithResource(strings.ToLower(h.kind) + "s")
	return h.cluster.dynamic.Resource(resource).Namespace(h.namespace)
}

// read waits for the controllers to come to rest.
func (h *history) read() reading {
	h.t.Helper()
	r := reading{workloads: map[string]applytest.Release{}, claims: map[string]map[int]types.UID{}, isModelled: true}
	records := h.records()
	for _, name := range workloadNames {
		model := applytest.Release{Method: h.method(), HasClaims: h.kind == "StatefulSet"}
		eventually(h.t, func() error { return h.readLive(&model, name) })
		for _, record := range records {
			status, isFinal := map[string]applytest.Status{
				"deployed": applytest.Deployed, "superseded": applytest.Superseded, "failed": applytest.Failed,
				"uninstalled": applytest.Uninstalled,
			}[record.Info.Status]
			if !isFinal || (record.ApplyMethod == "ssa") != (h.major == "4") {
				r.isModelled = false
			}
			revision := apply.Revision{Number: record.Version, Manifest: h.manifestOf(record.Manifest, name)}
			model.Revisions = append(model.Revisions, applytest.Revision{Revision: revision, Status: status})
		}
		r.workloads[name] = model
		r.claims[name] = h.claimsOf(name)
	}
	return r
}

func (h *history) method() apply.Method {
	if h.major == "4" {
		return apply.ServerSide
	}
	return apply.ClientSide
}

func (h *history) records() (records []storedRelease) {
	secrets, err := h.cluster.CoreV1().Secrets(h.namespace).
		List(h.t.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	Must(h.t, err)
	for _, secret := range secrets.Items {
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
		Must(h.t, err)
		var record storedRelease
		Must(h.t, json.NewDecoder(unzipped).Decode(&record))
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b storedRelease) int { return a.Version - b.Version })
	return records
}

func number(value any) int64 {
	n, _ := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n
}

const whenScaledPath = "spec.persistentVolumeClaimRetentionPolicy.whenScaled"

func (h *history) manifestOf(text, name string) (m apply.Manifest) {
	all := objects(h.t, text)
	workload := Find(all, h.kind+"/"+name)
	if workload == nil {
		return m
	}
	m.Exists = true
	if count := At(workload, "spec.replicas"); count != nil {
		m.Replicas = apply.Stated(number(count))
	}
	policy, _ := At(workload, whenScaledPath).(string)
	m.WhenScaled = apply.Policy(policy)
	if hpa := Find(all, "HorizontalPodAutoscaler/"+name); hpa != nil {
		m.Autoscaler = apply.Autoscaler{
			Exists: true, Works: At(workload, "spec.template.spec.containers.0.resources") != nil,
			Min: number(At(hpa, "spec.minReplicas")), Max: number(At(hpa, "spec.maxReplicas")),
		}
	}
	note := func(form string) string {
		found := regexp.MustCompile(`(?m)^# hpafix: .*/` + name + " " + form + ` (\w+)$`).FindStringSubmatch(text)
		if found == nil {
			return ""
		}
		return found[1]
	}
	m.Removed = number(note("had replicas:"))
	m.WrittenIn = int(number(note("got replicas in revision")))
	m.HadDelete = note("had whenScaled:") != ""
	return m
}

// readLive returns an error while a controller still has work to do.
func (h *history) readLive(model *applytest.Release, name string) error {
	model.Live = apply.Object{IsCustom: h.isCustom()}
	model.Autoscaler = apply.Autoscaler{}
	if hpa, err := h.cluster.AutoscalingV2().HorizontalPodAutoscalers(h.namespace).
		Get(h.t.Context(), name, metav1.GetOptions{}); err == nil {
		model.Autoscaler = apply.Autoscaler{
			Exists: true, Min: int64(*hpa.Spec.MinReplicas), Max: int64(hpa.Spec.MaxReplicas),
		}
	}
	live, err := h.objectsOfKind().Get(h.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		return nil //nolint:nilerr // it does not exist
	}
	count := number(At(live.Object, "spec.replicas"))
	model.Live.Exists = true
	model.Live.Replicas = count
	model.Live.HasClaims = model.HasClaims
	model.Live.DeletesClaims = At(live.Object, whenScaledPath) == "Delete"
	model.Live.IsKept = h.isKept
	for _, m := range live.GetManagedFields() {
		if m.Subresource == "status" || !bytes.Contains(m.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`)) {
			continue
		}
		switch m.Manager {
		case "helm":
			model.Live.Owners |= apply.Helm
		case "hpafix-handover":
			model.Live.Owners |= apply.Handover
		case "hpafix":
			return fmt.Errorf("hpafix has left an owner behind: %v", m)
		default:
			model.Live.Owners |= apply.Others
		}
	}
	if model.Autoscaler.Bound(count) != count {
		return fmt.Errorf("%d replicas are outside the bounds of %+v", count, model.Autoscaler)
	}
	isObserved := At(live.Object, "status.observedGeneration") == live.GetGeneration()
	hasItsPods := number(At(live.Object, "status.replicas")) == count
	if h.hasRealClaims() && (!isObserved || !hasItsPods) {
		return fmt.Errorf("not at rest: %v", live.Object["status"])
	}
	return nil
}

// claimsOf leaves out the claims that are on their way out.
func (h *history) claimsOf(name string) map[int]types.UID {
	claims, err := h.cluster.CoreV1().PersistentVolumeClaims(h.namespace).List(h.t.Context(), metav1.ListOptions{})
	Must(h.t, err)
	uids := map[int]types.UID{}
	for _, claim := range claims.Items {
		var ordinal int
		if _, err := fmt.Sscanf(claim.Name, "data-"+name+"-%d", &ordinal); err == nil && !isDoomed(claim) {
			uids[ordinal] = claim.UID
		}
	}
	return uids
}

func isDoomed(claim corev1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || len(claim.OwnerReferences) > 0
}

// claimsKept returns how many of the pods that ran before still have their claim.
func claimsKept(before, after reading, name string) int64 {
	kept := before.workloads[name].Live.Replicas
	for ordinal, uid := range before.claims[name] {
		hadPod := int64(ordinal) < before.workloads[name].Live.Replicas
		if hadPod && after.claims[name][ordinal] != uid {
			kept--
		}
	}
	return kept
}

// watchCounts returns every count that each workload has had while change ran, in order. A marker of the same kind
// shows where in the stream of events that begins and ends.
func (h *history) watchCounts(change func()) map[string][]int64 {
	h.t.Helper()
	watch, err := h.objectsOfKind().Watch(h.t.Context(), cached)
	Must(h.t, err)
	defer watch.Stop()
	counts := map[string][]int64{}
	readUntilMarked := func() {
		h.marks++
		mark := fmt.Sprint(h.marks)
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {"mark": %q}}}`, mark)
		_, err := h.objectsOfKind().Patch(h.t.Context(), "marker", types.MergePatchType, patch, metav1.PatchOptions{})
		Must(h.t, err)
		for event := range watch.ResultChan() {
			seen, isObject := event.Object.(*unstructured.Unstructured)
			if !isObject {
				break
			}
			if seen.GetLabels()["mark"] == mark {
				return
			}
			name := seen.GetName()
			counts[name] = slices.Compact(append(counts[name], number(At(seen.Object, "spec.replicas"))))
		}
		h.t.Fatal("the watch ended early")
	}
	readUntilMarked()
	clear(counts)
	change()
	readUntilMarked()
	return counts
}
