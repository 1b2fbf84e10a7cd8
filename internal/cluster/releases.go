package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Releases returns the revisions of each release in a namespace, or for "" in all, oldest first. It fetches only their
// labels, since the records of a cluster can take hundreds of megabytes. Load fetches the rest of one.
func (c *Cluster) Releases(ctx context.Context, namespace string) ([][]*Record, error) {
	client, err := metadata.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	resource := schema.GroupVersionResource{Version: "v1", Resource: plural(c.Storage)}
	options := metav1.ListOptions{LabelSelector: "owner=helm,name,version"}
	list, err := client.Resource(resource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, c.explain(fmt.Sprintf("list Helm's %ss", c.Storage), err)
	}
	byRelease := map[string][]*Record{}
	for _, item := range list.Items {
		stored := &unstructured.Unstructured{}
		stored.SetNamespace(item.Namespace)
		stored.SetName(item.Name)
		stored.SetLabels(item.Labels)
		r := fromLabels(stored)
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

// fromLabels returns a record with only what Helm's labels say.
func fromLabels(stored *unstructured.Unstructured) *Record {
	r := &Record{stored: stored}
	r.Status = r.Label("status")
	r.Revision, _ = strconv.Atoi(r.Label("version"))
	return r
}

// Load returns the whole of a record. It makes a request only for one that came from Releases.
func (c *Cluster) Load(ctx context.Context, r *Record) (*Record, error) {
	if _, isLoaded := r.stored.Object["data"]; isLoaded {
		return r, nil
	}
	// A list of one name costs what a get does, and needs no right beyond that of Releases.
	name := r.stored.GetName()
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	list, err := c.resource("v1", c.Storage, r.StoredIn()).List(ctx, options)
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read %s %s", c.Storage, name), err)
	}
	for i := range list.Items {
		if list.Items[i].GetName() == name {
			return c.readRecord(&list.Items[i]), nil
		}
	}
	gone := *r
	gone.Damage = fmt.Errorf("%s %s has just been deleted", c.Storage, name)
	return &gone, nil
}

// WithoutRateLimit returns the cluster for a caller that itself limits how many requests are in flight.
func (c Cluster) WithoutRateLimit() (*Cluster, error) {
	c.config = rest.CopyConfig(c.config)
	c.config.QPS = -1
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	c.Client = client
	return &c, nil
}
