package adopt

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
	. "github.com/hpafix/hpafix/internal/testkit"
)

// The end-to-end suite has the real API server. These tests are for what is
// hard to bring about there: conflicts, interruptions and odd histories.

const (
	workload   = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  paused: false\n  replicas: 2\n"
	autoscaler = "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: " +
		"{scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n"
	autoscaled = workload + "---\n" + autoscaler
	// hooksFollow and damaged tell newWorld how to store a manifest.
	hooksFollow, damaged = "# hooks\n", "damaged"
	// futureField has a number that a trip through float64 would change.
	futureField = `{"id":9007199254740993,"text":"<é>"}`
)

type stored struct{ status, manifest string }

type world struct {
	*cluster.Cluster
	client *fake.FakeDynamicClient
	stubs  []string
}

func newWorld(t *testing.T, revisions ...stored) *world {
	objects := []runtime.Object{&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"replicas": int64(6)},
		"metadata": map[string]any{"name": "web", "namespace": "shop", "resourceVersion": "7"},
	}}}
	for i, r := range revisions {
		own, hook, hasHook := strings.Cut(r.manifest, hooksFollow)
		manifest, err := json.Marshal(own)
		Must(t, err)
		if hasHook {
			manifest = fmt.Appendf(manifest, `,"hooks":[{"manifest":%q}]`,
				strings.Replace(hook, "{name: web}", "{name: web, annotations: {helm.sh/hook: post-install}}", 1))
		}
		release := fmt.Sprintf(`{"namespace":"shop","version":%d,"info":{"status":%q},"manifest":%s,"future":%s}`, i+1,
			r.status, manifest, futureField)
		if r.manifest == damaged {
			release = damaged
		}
		objects = append(objects, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{
				"release": base64.StdEncoding.EncodeToString([]byte(release)),
			},
			"metadata": map[string]any{
				"name": fmt.Sprint("v", i+1), "namespace": "flux-system",
				"labels": map[string]any{"owner": "helm", "name": "shop"},
			},
		}})
	}
	lists := map[schema.GroupVersionResource]string{{Version: "v1", Resource: "configmaps"}: "ConfigMapList"}
	for _, kind := range scaling.Kinds(scaling.Admits, scaling.Scales) {
		resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		lists[resource] = kind.Kind + "List"
	}
	w := &world{client: fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, objects...)}
	w.Cluster = &cluster.Cluster{Namespace: "flux-system", Client: w.client, Storage: "ConfigMap"}
	w.client.PrependReactor("patch", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		w.stubs = append(w.stubs, string(action.(clienttesting.PatchAction).GetPatch()))
		return true, objects[0], nil
	})
	return w
}

// fail makes the nth request with a verb fail.
func (w *world) fail(verb string, nth int, err error) {
	w.client.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		nth--
		return nth == 0, nil, err
	})
}

func (w *world) plan(t *testing.T, options config.Options, coming ...engine.File) (*Plan, error) {
	release, err := Open(t.Context(), w.Cluster, "shop")
	if err != nil {
		return nil, err
	}
	options.Namespace = release.Base.Namespace
	options.KubeVersion = "1.34"
	filter, err := engine.New(options, finding.Shell)
	Must(t, err)
	var outcome *engine.Outcome
	if len(coming) > 0 {
		outcome, err = filter.Repair(engine.ClusterInfo{}, coming...)
		Must(t, err)
	}
	rules := Rules{Engine: filter, Info: engine.ClusterInfo{Namespace: release.Base.Namespace}}
	return release.PlanAdoption(t.Context(), rules, NextUpgrade{Coming: outcome})
}

// stored returns each record's fields, decoded without the code under test.
func (w *world) stored(t *testing.T) (records []map[string]json.RawMessage) {
	list, err := w.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).List(t.Context(),
		metav1.ListOptions{})
	Must(t, err)
	for _, item := range list.Items {
		data, err := base64.StdEncoding.DecodeString(fmt.Sprint(At(item.Object, "data.release")))
		Must(t, err)
		var content io.Reader = bytes.NewReader(data)
		if data[0] != '{' {
			content, err = gzip.NewReader(content)
			Must(t, err)
		}
		var fields map[string]json.RawMessage
		Must(t, json.NewDecoder(content).Decode(&fields))
		records = append(records, fields)
	}
	return records
}

func TestPlanEditsTheRightRevisions(t *testing.T) {
	filtered := strings.Replace(autoscaled, "  replicas: 2\n", "", 1)
	parked := strings.Replace(autoscaled, "replicas: 2", "replicas: 0", 1)
	for name, c := range map[string]struct {
		history []stored
		options config.Options
		coming  string
		want    []int
	}{
		"the deployed one comes last": {
			history: []stored{{"superseded", workload}, {"superseded", autoscaled}, {"deployed", autoscaled}, {
				"failed", autoscaled,
			}}, want: []int{2, 4, 3},
		},
		"a failed first install": {history: []stored{{"failed", autoscaled}}, want: []int{1}},
		"already upgraded": {
			history: []stored{{"superseded", autoscaled}, {"deployed", filtered}}, want: []int{1},
		},
		"no longer autoscaled": {history: []stored{{"superseded", autoscaled}, {"deployed", workload}}},
		"skipped": {
			history: []stored{{"deployed", autoscaled}}, options: config.Options{Skip: []string{"replicas"}},
		},
		"turned on": {
			history: []stored{{"superseded", workload}, {"deployed", workload}}, coming: autoscaled, want: []int{2},
		},
		"turned on, rendered filtered": {
			history: []stored{{"deployed", workload}}, coming: filtered, want: []int{1},
		},
		"turned off": {history: []stored{{"deployed", autoscaled}}, coming: workload},
		"turned on by a failed upgrade": {
			history: []stored{{"deployed", workload}, {"failed", autoscaled}}, want: []int{2, 1},
		},
		"the autoscaler is a hook": {
			history: []stored{{"deployed", workload + hooksFollow + autoscaler}}, want: []int{1},
		},
		"a damaged old record": {
			history: []stored{{"superseded", damaged}, {"superseded", "kind: Deployment\n]["}, {
				"deployed", autoscaled,
			}}, want: []int{3},
		},
		"parked, and started by hand": {history: []stored{{"deployed", parked}}, coming: autoscaled, want: []int{1}},
	} {
		var coming []engine.File
		if c.coming != "" {
			coming = append(coming, engine.File{Name: "coming", Content: []byte(c.coming)})
		}
		plan, err := newWorld(t, c.history...).plan(t, c.options, coming...)
		Must(t, err)
		var got []int
		for _, r := range plan.Revisions {
			got = append(got, r.Revision)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: revisions %v, want %v", name, got, c.want)
		}
	}
}

func TestARollbackRestsOnTheRevisionThatItReturnsTo(t *testing.T) {
	plan, err := newWorld(t, stored{"superseded", autoscaled}, stored{"superseded", autoscaled},
		stored{"deployed", autoscaled}).plan(t, config.Options{})
	Must(t, err)
	plan.Decisions[0].Snapshot.RollbackTo = 1
	for number, want := range map[int]bool{1: true, 2: false, 3: true} {
		if got := plan.dependsOn(plan.Revision(number)); got != want {
			t.Errorf("a failed edit of revision %d is a stop: %v", number, got)
		}
	}
}

func TestPendingOperationIsRefused(t *testing.T) {
	_, err := newWorld(t, stored{"deployed", autoscaled}, stored{"pending-upgrade", autoscaled}).plan(t,
		config.Options{})
	if err == nil || !strings.Contains(err.Error(), "revision 2 is pending-upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestAPlanIsNotCarriedOutOnAReleaseThatHasChanged(t *testing.T) {
	w := newWorld(t, stored{"superseded", autoscaled}, stored{"deployed", autoscaled})
	plan, err := w.plan(t, config.Options{})
	Must(t, err)
	records := w.client.Resource(schema.GroupVersionResource{
		Version: "v1", Resource: "configmaps",
	}).Namespace(w.Namespace)
	list, err := records.List(t.Context(), metav1.ListOptions{})
	Must(t, err)
	list.Items[1].SetResourceVersion("99")
	_, err = records.Update(t.Context(), &list.Items[1], metav1.UpdateOptions{})
	Must(t, err)
	if err := plan.Apply(t.Context()); !strings.Contains(fmt.Sprint(err), "has changed since the plan") ||
		len(w.stubs) > 0 {
		t.Errorf("got %v, after the handovers %v", err, w.stubs)
	}
}

func TestInterruptedAnywhereItFinishesNextTime(t *testing.T) {
	for _, step := range []struct {
		verb string
		nth  int
	}{{"patch", 1}, {"update", 1}, {"update", 2}} {
		w := newWorld(t, stored{"superseded", autoscaled}, stored{"deployed", autoscaled})
		before := w.stored(t)
		w.fail(step.verb, step.nth, errors.New("interrupted"))
		for _, interrupted := range []bool{true, false} {
			plan, err := w.plan(t, config.Options{})
			Must(t, err)
			if err := plan.Apply(t.Context()); (err != nil) != interrupted {
				t.Fatalf("%v: %v", step, err)
			}
		}
		if plan, err := w.plan(t, config.Options{}); err != nil || !plan.Empty() || len(w.stubs) == 0 {
			t.Errorf("%v: left %v, %v, after the handovers %v", step, plan, err, w.stubs)
		}

		for i, after := range w.stored(t) {
			var err error
			before[i]["manifest"], err = json.Marshal("# hpafix: Deployment shop/web had replicas: 2\n" +
				strings.Replace(autoscaled, "  replicas: 2\n", "", 1))
			if err != nil || !maps.EqualFunc(after, before[i], slices.Equal) {
				t.Errorf("more than the line changed: %s", after)
			}
		}
	}
}

func TestHandoverIsGuardedAndRetried(t *testing.T) {
	w := newWorld(t, stored{"deployed", autoscaled})
	w.fail("patch", 1, apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("scaled meanwhile")))
	plan, err := w.plan(t, config.Options{})
	Must(t, err)
	Must(t, plan.Apply(t.Context()))
	const want = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","resourceVersion":"7"},` +
		`"spec":{"replicas":6}}`
	if len(w.stubs) != 1 || strings.TrimSpace(w.stubs[0]) != want {
		t.Errorf("applied %q", w.stubs)
	}
}

func TestBackupNeverOverwrites(t *testing.T) {
	plan, err := newWorld(t, stored{"deployed", autoscaled}).plan(t, config.Options{})
	Must(t, err)
	file := filepath.Join(t.TempDir(), "backup.json")
	Must(t, plan.Backup(file))
	if plan.Backup(file) == nil {
		t.Error("an earlier backup was overwritten")
	}
	if next := UnusedFileName(file); filepath.Base(next) != "backup.2.json" || plan.Backup(next) != nil {
		t.Errorf("the second backup is %s", next)
	}
}

// Users restore backups with kubectl, so the format is all that there is to keep.
func TestBackupIsWhatTheFirstReleaseWrote(t *testing.T) {
	plan, err := newWorld(t, stored{"superseded", autoscaled}, stored{"deployed", autoscaled}).plan(t,
		config.Options{})
	Must(t, err)
	file := filepath.Join(t.TempDir(), "backup.json")
	Must(t, plan.Backup(file))
	if got, want := Read(t, file),
		Read(t, filepath.Join(Root(), "testdata", "released", "7de0fea", "backup.json")); !bytes.Equal(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
