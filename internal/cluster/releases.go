package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

// Releases returns the revisions of each release, oldest first, in one namespace or in all for "". It fetches only
// their labels, because the records of a cluster can take hundreds of megabytes. Record.Load fetches the rest.
func (c *Cluster) Releases(ctx context.Context, namespace string) ([][]*Record, error) {
	loader, err := c.newLoader()
	if err != nil {
		return nil, err
	}
	const onlyMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	answer := loader.client.Get().Namespace(namespace).Resource(plural(c.Storage)).
		Param("labelSelector", "owner=helm,name,version").SetHeader("Accept", onlyMetadata).Do(ctx)
	if err := answer.Error(); err != nil {
		return nil, c.explain(fmt.Sprintf("list Helm's %ss", c.Storage), err)
	}
	body, _ := answer.Raw() // Its error was checked above.
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("%s is no Kubernetes API server: %w", c.Server, err)
	}
	byRelease := map[string][]*Record{}
	for _, item := range list.Items {
		r := fromLabels(fromMetadata(item.ObjectMeta))
		r.loader = loader
		// A space sorts before any character of a name.
		key := item.Namespace + " " + r.Release()
		byRelease[key] = append(byRelease[key], r)
	}
	var releases [][]*Record
	for _, key := range slices.Sorted(maps.Keys(byRelease)) {
		slices.SortFunc(byRelease[key], byRevision)
		releases = append(releases, byRelease[key])
	}
	return releases, nil
}

func byRevision(a, b *Record) int { return cmp.Compare(a.Revision, b.Revision) }

func fromMetadata(metadata metav1.ObjectMeta) *unstructured.Unstructured {
	stored := &unstructured.Unstructured{}
	stored.SetNamespace(metadata.Namespace)
	stored.SetName(metadata.Name)
	stored.SetLabels(metadata.Labels)
	return stored
}

// fromLabels returns a record with only what Helm's labels say.
func fromLabels(stored *unstructured.Unstructured) *Record {
	r := &Record{stored: stored}
	r.Status = r.Label("status")
	r.Revision, _ = strconv.Atoi(r.Label("version"))
	return r
}

// Load returns the record with its content, for reading only. It makes a request only for a record that came from
// Releases.
func (r *Record) Load(ctx context.Context) (*Record, error) {
	if r.loader == nil {
		return r, nil
	}
	return r.loader.load(ctx, r)
}

// A loader fetches records one by one. It asks for protobuf, since the dynamic client takes longer to parse a record's
// JSON than it takes to unpack the release. It has no rate limit, so its user must limit the requests in flight.
type loader struct {
	cluster *Cluster
	client  rest.Interface
}

func (c *Cluster) newLoader() (*loader, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(c.config)
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS = -1
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &loader{cluster: c, client: client}, nil
}

func (l *loader) load(ctx context.Context, r *Record) (*Record, error) {
	kind := l.cluster.Storage
	name := r.stored.GetName()
	// Listing by name is as cheap as a get, and needs only the permission that Releases needs.
	list, err := l.client.Get().Namespace(r.StorageNamespace()).Resource(plural(kind)).
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", name).String()).Do(ctx).Get()
	if err != nil {
		return nil, l.cluster.explain(fmt.Sprintf("read %s %s", kind, name), err)
	}
	// The fields are copied by hand, since the general converter would write the data as JSON and parse it again.
	read := func(metadata metav1.ObjectMeta, data string) *Record {
		stored := fromMetadata(metadata)
		stored.SetKind(kind)
		stored.Object["data"] = map[string]any{"release": data}
		return l.cluster.readRecord(stored)
	}
	switch list := list.(type) {
	case *corev1.SecretList:
		for _, secret := range list.Items {
			if secret.Name == name {
				return read(secret.ObjectMeta, base64.StdEncoding.EncodeToString(secret.Data["release"])), nil
			}
		}
	case *corev1.ConfigMapList:
		for _, configMap := range list.Items {
			if configMap.Name == name {
				return read(configMap.ObjectMeta, configMap.Data["release"]), nil
			}
		}
	}
	gone := fromLabels(r.stored)
	gone.Damage = fmt.Errorf("%s %s has just been deleted", kind, name)
	return gone, nil
}
