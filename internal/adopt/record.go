package adopt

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

// A record is one revision of a release, as Helm stores it: JSON, gzipped, in
// base64, and in a Secret in base64 again. It holds the release's values and
// Secrets, so no error may quote it.
type record struct {
	stored   *unstructured.Unstructured
	revision int
	status   string
	manifest string
	// namespace is the release's, which under Flux may differ from the record's.
	namespace string
	// fields keeps all of the release undecoded, whichever Helm wrote it.
	fields map[string]json.RawMessage
}

// records returns a release's revisions, oldest first.
func (c *Cluster) records(ctx context.Context, release string) ([]*record, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": release})
	if err != nil {
		return nil, fmt.Errorf("%q is not a release's name", release)
	}
	list, err := c.resource("v1", c.storage, c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, c.explain(fmt.Sprintf("list Helm's %ss in namespace %s", c.storage, c.Namespace), err)
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("release %s not found in the %ss of namespace %s at %s; check --namespace and HELM_DRIVER", release, c.storage, c.Namespace, c.Server)
	}
	var records []*record
	for i := range list.Items {
		r, err := decodeRecord(&list.Items[i])
		if err != nil {
			return nil, fmt.Errorf("%s %s is not a Helm record: %w", c.storage, list.Items[i].GetName(), err)
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.revision, b.revision) })
	return records, nil
}

func encodings(stored *unstructured.Unstructured) int {
	if stored.GetKind() == kindSecret {
		return 2
	}
	return 1
}

func decodeRecord(stored *unstructured.Unstructured) (*record, error) {
	text, _, _ := unstructured.NestedString(stored.Object, "data", "release")
	data := []byte(text)
	for range encodings(stored) {
		var err error
		if data, err = base64.StdEncoding.AppendDecode(nil, data); err != nil {
			return nil, err
		}
	}
	// Helm still reads the records from before it compressed them.
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = manifest.ReadAll("its content", unzipped); err != nil {
			return nil, err
		}
	}
	var release struct {
		Version   int
		Manifest  string
		Namespace string
		Info      struct{ Status string }
	}
	r := &record{stored: stored}
	if json.Unmarshal(data, &release) != nil || json.Unmarshal(data, &r.fields) != nil || release.Version == 0 {
		return nil, errors.New("it holds no release")
	}
	r.revision, r.status, r.manifest = release.Version, release.Info.Status, release.Manifest
	r.namespace = cmp.Or(release.Namespace, stored.GetNamespace())
	return r, nil
}

// withManifest returns the stored object with another manifest, and all else as it was.
func (r *record) withManifest(text []byte) (*unstructured.Unstructured, error) {
	var err error
	if r.fields["manifest"], err = json.Marshal(string(text)); err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	// As tight as Helm packs it, since a record may be near the 1 MiB that an object can hold.
	zipper, err := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeJSON(zipper, r.fields), zipper.Close()); err != nil {
		return nil, err
	}
	data := zipped.Bytes()
	for range encodings(r.stored) {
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

func (r *record) name() string { return fmt.Sprintf("revision %d", r.revision) }
