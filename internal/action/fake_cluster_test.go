package action_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// A fakeCluster is an API server with no controllers. Like the real one, it tracks who owns each field, and
// gives a workload without replicas one pod.
type fakeCluster struct {
	sync.Mutex
	objects map[address]*unstructured.Unstructured
	version int
	// kinds has those that it serves, by API version.
	kinds map[string][]string
	// replicas has every number of pods that each workload has had, by name.
	replicas map[string][]int64
	// writes names those since it was last asked.
	writes []string
	// forbidden holds "VERB RESOURCE", and responses the fixed answers, by path.
	forbidden map[string]bool
	// failing holds the "VERB RESOURCE" that get a server error.
	failing   map[string]bool
	responses map[string]string
}

type address struct{ resource, namespace, name string }

func newFakeCluster() *fakeCluster {
	return &fakeCluster{
		objects: map[address]*unstructured.Unstructured{}, replicas: map[string][]int64{}, forbidden: map[string]bool{},
		failing:   map[string]bool{},
		responses: map[string]string{"/version": `{"major": "1", "minor": "34", "gitVersion": "v1.34.3"}`},
		kinds: map[string][]string{
			"v1":             {"ConfigMap", "Event", "LimitRange", "Node", "Pod", "ResourceQuota", "Secret", "Service"},
			"apps/v1":        {"Deployment", "ReplicaSet", "StatefulSet"},
			"autoscaling/v2": {"HorizontalPodAutoscaler"},
			"policy/v1":      {"PodDisruptionBudget"},

			"apps.kruise.io/v1beta1": {"StatefulSet"},
		},
	}
}

func plural(kind string) string { return strings.Replace(strings.ToLower(kind)+"s", "ys", "ies", 1) }

var objectPath = regexp.MustCompile(
	`^/(?:api/(v1)|apis/([^/]+/[^/]+))(?:/namespaces/([^/]+))?(?:/([^/]+))?(?:/([^/]+))?(?:/(scale))?$`)

func (c *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	w.Header().Set("Content-Type", "application/json")
	answer, err := c.answer(r)
	if err != nil {
		failure, isStatus := errors.AsType[*apierrors.StatusError](err)
		if !isStatus {
			failure = apierrors.NewBadRequest(err.Error())
		}
		failure.ErrStatus.Kind, failure.ErrStatus.APIVersion = "Status", "v1"
		w.WriteHeader(int(failure.ErrStatus.Code))
		answer = failure.ErrStatus
	}
	_ = json.NewEncoder(w).Encode(answer) // the client says so
}

func (c *fakeCluster) answer(r *http.Request) (any, error) {
	if text, isFixed := c.responses[r.URL.Path]; isFixed {
		return json.RawMessage(text), nil
	}
	parts := objectPath.FindStringSubmatch(r.URL.Path)
	if parts == nil || parts[4] == "" {
		return c.discover(r.URL.Path)
	}
	apiVersion, at := parts[1]+parts[2], address{parts[4], parts[3], parts[5]}
	resource := schema.GroupResource{Resource: at.resource}
	verb := map[string]string{
		"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete",
	}[r.Method]
	if verb == "get" && at.name == "" {
		verb = "list"
	}
	kind := slices.IndexFunc(c.kinds[apiVersion], func(kind string) bool { return plural(kind) == at.resource })
	isApply := r.Header.Get("Content-Type") == string(types.ApplyPatchType)
	switch live := c.objects[at]; {
	case c.forbidden[verb+" "+at.resource]:
		return nil, apierrors.NewForbidden(resource, at.name, errors.New("by the test"))
	case c.failing[verb+" "+at.resource]:
		return nil, apierrors.NewInternalError(errors.New("by the test"))
	case kind < 0, live == nil && at.name != "" && !isApply:
		return nil, apierrors.NewNotFound(resource, at.name)
	case verb == "list":
		return c.list(at, apiVersion, c.kinds[apiVersion][kind], r.URL.Query().Get("labelSelector"))
	case verb == "get":
		return live, nil
	case verb == "delete":
		delete(c.objects, at)
		c.writes = append(c.writes, "delete "+at.resource+"/"+at.name)
		return live, nil
	}
	o, err := c.decode(r, c.objects[at])
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	at.name = o.GetName()
	if verb == "create" && c.objects[at] != nil {
		return nil, apierrors.NewAlreadyExists(resource, at.name)
	}
	return c.write(at, o, writeOptions{
		manager: cmp.Or(query.Get("fieldManager"), "client"), subresource: parts[6], isApply: isApply,
		force: query.Get("force") == "true", dryRun: query.Has("dryRun"),
	})
}

func (c *fakeCluster) discover(path string) (any, error) {
	groups := metav1.APIGroupList{}
	for apiVersion, kinds := range c.kinds {
		group, version, _ := strings.Cut(apiVersion, "/")
		versions := []metav1.GroupVersionForDiscovery{{GroupVersion: apiVersion, Version: version}}
		if version != "" {
			groups.Groups = append(groups.Groups, metav1.APIGroup{
				Name: group, Versions: versions, PreferredVersion: versions[0],
			})
		}
		resources := metav1.APIResourceList{GroupVersion: apiVersion}
		for _, kind := range kinds {
			resources.APIResources = append(resources.APIResources,
				metav1.APIResource{Name: plural(kind), Kind: kind, Namespaced: kind != "Node"})
		}
		if slices.Contains([]string{"/api/" + apiVersion, "/apis/" + apiVersion, "/apis/" + group}, path) {
			return resources, nil
		}
	}
	switch path {
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}, nil
	case "/apis":
		return groups, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, path)
}

func (c *fakeCluster) list(in address, apiVersion, kind, labelSelector string) (any, error) {
	selector, err := labels.Parse(labelSelector)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	byName := func(a, b address) int { return cmp.Compare(a.namespace+"/"+a.name, b.namespace+"/"+b.name) }
	for _, at := range slices.SortedFunc(maps.Keys(c.objects), byName) {
		isIn := at.resource == in.resource && (in.namespace == "" || at.namespace == in.namespace)
		if o := c.objects[at]; isIn && selector.Matches(labels.Set(o.GetLabels())) {
			list.Items = append(list.Items, *o)
		}
	}
	return list, nil
}

// decode returns the object that a request states, or that its patch makes of the live one.
func (c *fakeCluster) decode(r *http.Request, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	current, _ := json.Marshal(live)
	var typed runtime.Object
	switch r.Header.Get("Content-Type") {
	case string(types.MergePatchType):
		body, err = jsonpatch.MergePatch(current, body)
	case string(types.StrategicMergePatchType):
		if typed, err = scheme.Scheme.New(live.GroupVersionKind()); err == nil {
			body, err = strategicpatch.StrategicMergePatch(current, body, typed)
		}
	case runtime.ContentTypeProtobuf:
		if typed, _, err = scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil); err == nil {
			body, err = json.Marshal(typed)
		}
	default:
		body, err = yaml.YAMLToJSON(body)
	}
	o := &unstructured.Unstructured{}
	return o, cmp.Or(err, o.UnmarshalJSON(body))
}

type writeOptions struct {
	manager, subresource   string
	isApply, force, dryRun bool
}

func (c *fakeCluster) write(at address, o *unstructured.Unstructured, options writeOptions) (runtime.Object, error) {
	kind, live := o.GroupVersionKind(), c.objects[at]
	if live == nil {
		live = &unstructured.Unstructured{}
		live.SetGroupVersionKind(kind)
	}
	if stated := o.GetResourceVersion(); stated != "" && stated != live.GetResourceVersion() {
		return nil,
			apierrors.NewConflict(schema.GroupResource{Resource: at.resource}, at.name, errors.New("it is stale"))
	}
	if at.name != strings.ToLower(at.name) {
		return nil, fmt.Errorf("%q is not a valid name", at.name)
	}
	fields, err := managedfields.NewDefaultCRDFieldManager(managedfields.NewDeducedTypeConverter(),
		plainScheme{}, plainScheme{}, plainScheme{}, kind, kind.GroupVersion(), options.subresource, nil)
	if err != nil {
		return nil, err
	}
	var merged runtime.Object
	if options.isApply {
		merged, err = fields.Apply(live.DeepCopy(), o, options.manager, options.force)
	} else {
		plainScheme{}.Default(o)
		merged, err = fields.Update(live.DeepCopy(), o, options.manager)
	}
	if err != nil || options.dryRun {
		return merged, err
	}
	c.version++
	o = merged.(*unstructured.Unstructured)
	o.SetNamespace(at.namespace)
	o.SetUID(cmp.Or(live.GetUID(), types.UID(fmt.Sprint("created-", c.version))))
	o.SetResourceVersion(fmt.Sprint(c.version))
	c.objects[at], c.writes = o, append(c.writes, "write "+at.resource+"/"+at.name)
	if pods, isWorkload, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); isWorkload {
		c.replicas[at.name] = slices.Compact(append(c.replicas[at.name], pods))
	}
	return o, nil
}

// A plainScheme has one version of each kind, and knows one default.
type plainScheme struct{ runtime.ObjectConvertor }

func (plainScheme) ConvertToVersion(o runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return o, nil
}

func (plainScheme) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(kind)
	return o, nil
}

func (plainScheme) Default(object runtime.Object) {
	o := object.(*unstructured.Unstructured)
	spec, _ := o.Object["spec"].(map[string]any)
	isWorkload := strings.HasPrefix(o.GetAPIVersion(), "apps") && spec != nil
	if isWorkload && spec["replicas"] == nil {
		spec["replicas"] = int64(1)
	}
}
