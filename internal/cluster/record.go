package cluster

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hpafix/hpafix/internal/manifest"
)

const kindSecret = "Secret"

// ErrNotFound means that a release has no records.
var ErrNotFound = errors.New("not found")

// A Record is one revision of a release, as Helm stores it: JSON, gzipped, in
// base64, and in a Secret in base64 again. It holds the release's values and
// Secrets, so no error may quote it.
type Record struct {
	stored   *unstructured.Unstructured
	Revision int
	Status   string
	Manifest string
	// ChartVersion and Values are what the revision was rendered from.
	ChartVersion string
	Values       map[string]any
	// IsServerSide is set if Helm 4 applied the revision server-side.
	IsServerSide bool
	// Hooks holds the manifests of the hooks, which Helm keeps apart.
	Hooks []string
	// Damage is why the record cannot be read. Its revision and status then come from its labels.
	Damage error
	// Namespace is the release's, which under Flux may differ from the record's.
	Namespace string
	// content is the whole release as JSON, so that an edit keeps the fields of any version of Helm.
	content []byte
	// loader is set if only the labels have been fetched.
	loader *loader
}

// Label returns the value of one of the record's labels, or "".
func (r *Record) Label(key string) string { return r.stored.GetLabels()[key] }

// Release returns the release's name.
func (r *Record) Release() string { return r.Label("name") }

// StorageNamespace returns the record's own namespace, which is the one that Helm's commands take.
func (r *Record) StorageNamespace() string { return r.stored.GetNamespace() }

// Records returns a release's revisions, oldest first.
func (c *Cluster) Records(ctx context.Context, release string) ([]*Record, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": release})
	if err != nil {
		return nil, fmt.Errorf("%q is not a release's name", release)
	}
	list, err := c.resource("v1", c.Storage, c.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, c.explain(fmt.Sprintf("list Helm's %ss in namespace %s", c.Storage, c.Namespace), err)
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("release %s %w in the %ss of namespace %s at %s; check --namespace and HELM_DRIVER",
			release, ErrNotFound, c.Storage, c.Namespace, c.Server)
	}
	var records []*Record
	for i := range list.Items {
		records = append(records, c.readRecord(&list.Items[i]))
	}
	slices.SortFunc(records, byRevision)
	return records, nil
}

// DeployedRecords visits the deployed revision of each wanted release, in one namespace or in all for "".
func (c *Cluster) DeployedRecords(
	ctx context.Context, namespace string, wanted map[string]bool, visit func(release string, r *Record),
) error {
	options := metav1.ListOptions{LabelSelector: "owner=helm,status=deployed"}
	err := c.each(ctx, "v1", c.Storage, namespace, options, func(stored *unstructured.Unstructured) {
		if release := stored.GetLabels()["name"]; wanted[release] {
			visit(release, c.readRecord(stored))
		}
	})
	if err != nil {
		return c.explain(fmt.Sprintf("list Helm's %ss", c.Storage), err)
	}
	return nil
}

// readRecord decodes a record. If it is damaged, the result has only what its labels say, and Damage.
func (c *Cluster) readRecord(stored *unstructured.Unstructured) *Record {
	r, err := decodeRecord(stored)
	if err != nil {
		r = fromLabels(stored)
		r.Damage = fmt.Errorf("%s %s is not a Helm record: %w", c.Storage, stored.GetName(), err)
	}
	return r
}

// base64Layers returns how often the release in a record is encoded in base64.
func base64Layers(stored *unstructured.Unstructured) int {
	if stored.GetKind() == kindSecret {
		return 2
	}
	return 1
}

func decodeRecord(stored *unstructured.Unstructured) (*Record, error) {
	text, _, _ := unstructured.NestedString(stored.Object, "data", "release")
	data := []byte(text)
	for range base64Layers(stored) {
		var err error
		if data, err = base64.StdEncoding.AppendDecode(nil, data); err != nil {
			return nil, err
		}
	}
	// Old versions of Helm did not compress records, and Helm still reads those.
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = manifest.ReadAll("its content", unzipped, int64(len(data))); err != nil {
			return nil, err
		}
	}
	var release struct {
		Version   int
		Manifest  string
		Namespace string
		Hooks     []struct{ Manifest string }
		Info      struct{ Status string }
		Chart     struct{ Metadata struct{ Version string } }
		Config    map[string]any
		Method    string `json:"apply_method"`
	}
	if json.Unmarshal(data, &release) != nil || release.Version == 0 {
		return nil, errors.New("it holds no release")
	}
	r := &Record{
		stored:       stored,
		content:      data,
		Revision:     release.Version,
		Status:       release.Info.Status,
		Manifest:     release.Manifest,
		ChartVersion: release.Chart.Metadata.Version,
		Values:       release.Config,
		IsServerSide: release.Method == "ssa",
		Namespace:    cmp.Or(release.Namespace, stored.GetNamespace()),
	}
	for _, hook := range release.Hooks {
		r.Hooks = append(r.Hooks, hook.Manifest)
	}
	return r, nil
}

// withManifest returns the stored object with another manifest, and all else as it was.
func (r *Record) withManifest(text []byte) (*unstructured.Unstructured, error) {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(r.content, &fields)
	if err != nil {
		return nil, err
	}
	if fields["manifest"], err = json.Marshal(string(text)); err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	// Compress as much as Helm does, because a record may be near the 1 MiB that an object can hold.
	zipper, err := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeJSON(zipper, fields), zipper.Close()); err != nil {
		return nil, err
	}
	data := zipped.Bytes()
	for range base64Layers(r.stored) {
		data = base64.StdEncoding.AppendEncode(nil, data)
	}
	edited := r.stored.DeepCopy()
	return edited, unstructured.SetNestedField(edited.Object, string(data), "data", "release")
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// String names the record for a message.
func (r *Record) String() string { return fmt.Sprintf("revision %d", r.Revision) }

// Unchanged reports whether other is a later reading of this record, with no write in between.
func (r *Record) Unchanged(other *Record) bool {
	return r.stored.GetResourceVersion() == other.stored.GetResourceVersion()
}

// ReplaceManifest stores another manifest in a record. It fails if the record has changed since it was read.
func (c *Cluster) ReplaceManifest(ctx context.Context, r *Record, text []byte) error {
	edited, err := r.withManifest(text)
	if err != nil {
		return err
	}
	return c.updateRecord(ctx, edited)
}

// SetLabel sets a label on a record. It fails if the record has changed since it was read.
func (c *Cluster) SetLabel(ctx context.Context, r *Record, key, value string) error {
	edited := r.stored.DeepCopy()
	edited.SetLabels(labels.Merge(edited.GetLabels(), labels.Set{key: value}))
	return c.updateRecord(ctx, edited)
}

func (c *Cluster) updateRecord(ctx context.Context, edited *unstructured.Unstructured) error {
	_, err := c.resource("v1", c.Storage, c.Namespace).Update(ctx, edited, metav1.UpdateOptions{DryRun: c.dryRun})
	if err != nil {
		return c.explain(fmt.Sprintf("update %s %s", c.Storage, edited.GetName()), err)
	}
	return nil
}

// WriteRecords writes records as they are stored, as a v1 List for `kubectl replace`.
func WriteRecords(w io.Writer, records []*Record) error {
	var items []any
	for _, r := range records {
		original := r.stored.DeepCopy()
		// With these fields, the API server would refuse the replacement as stale.
		original.SetResourceVersion("")
		original.SetUID("")
		original.SetManagedFields(nil)
		items = append(items, original.Object)
	}
	return writeJSON(w, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
