// Package remembered keeps a release's options with each of its revisions, in a Secret that
// is part of the release. So they roll back and are uninstalled with it, and the contents
// of files are as private as Helm's own records.
package remembered

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Users have records stored, so none of these may change.
const (
	secretType   = "hpafix/options"
	secretPrefix = "hpafix-options."
	dataKey      = "options.json.gz"
	version      = 1
)

// largest leaves room, in the 1 MiB that a Secret holds, for the rest of Helm's record.
const largest = 400 << 10

// A Record is the options that a release remembers.
type Record struct {
	Version      int               `json:"version"`
	Requests     map[string]string `json:"requests,omitempty"`
	RequestsFrom []File            `json:"requestsFrom,omitempty"`
	Overlays     []File            `json:"overlays,omitempty"`
	Add          []File            `json:"add,omitempty"`
	// Chart has one archive at most, with nothing but the chart's default values.
	Chart       []File       `json:"chart,omitempty"`
	Values      []File       `json:"values,omitempty"`
	Set         []string     `json:"set,omitempty"`
	Container   string       `json:"container,omitempty"`
	Skip        []string     `json:"skip,omitempty"`
	Autoscalers []Autoscaler `json:"autoscalers,omitempty"`
	// KeptRequests has the requests that no option gave, and that came from the revision before, as workloads that
	// state nothing else. They are only shown and exported: the next upgrade takes them from the manifest again.
	KeptRequests []byte `json:"keptRequests,omitempty"`
	// Overridden has the chart's own amount, or "", for each request that an overlay states.
	Overridden map[string]string `json:"overridden,omitempty"`
}

// A File is one that an option named.
type File struct {
	Name    string `json:"name"`
	Content []byte `json:"content"`
}

// An Autoscaler is an entry under autoscalers in the config, less dropReplicas.
type Autoscaler struct {
	Name       string   `json:"name"`
	Container  string   `json:"container,omitempty"`
	Target     string   `json:"target,omitempty"`
	TargetType string   `json:"targetType,omitempty"`
	Skip       []string `json:"skip,omitempty"`
}

// SecretName returns the name of the Secret with a release's record.
func SecretName(release string) string { return secretPrefix + release }

// IsRecord reports whether an object of a release is the Secret with its record.
func IsRecord(o *manifest.Object) bool {
	return o.Kind() == "Secret" && o.Get("type").Str() == secretType
}

// Secret returns the record as a document of a release, or nothing if it is empty.
func (r *Record) Secret(release string) ([]byte, error) {
	if r.IsEmpty() {
		return nil, nil
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return nil, err
	}
	if zipped.Len() > largest {
		return nil,
			fmt.Errorf("the files that the options name take %d KiB when packed, and a release can remember %d; "+
				"cut them down to this release's workloads", zipped.Len()>>10, largest>>10)
	}
	return manifest.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": secretType, "metadata": map[string]any{
			"name": SecretName(release),
		},
		"data": map[string]any{dataKey: base64.StdEncoding.EncodeToString(zipped.Bytes())},
	}), nil
}

// In returns the record in a revision's manifest. Without one it is empty.
func In(revision string, text []byte) (*Record, error) {
	r := &Record{}
	for document := range manifest.Split(text) {
		if !bytes.Contains(document, []byte(secretType)) {
			continue
		}
		stream, err := manifest.Read(revision, document, manifest.AnyKind)
		if err != nil || len(stream.Objects) != 1 || !IsRecord(stream.Objects[0]) {
			continue
		}
		if err := r.decode(stream.Objects[0].Get("data", dataKey).Str()); err != nil {
			return nil, fmt.Errorf("the options that %s remembers cannot be read (%w); state all of them with --config",
				revision, err)
		}
	}
	return r, nil
}

func (r *Record) decode(text string) error {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader([]byte(text))))
	if err != nil {
		return err
	}
	content, err := manifest.ReadAll("their content", unzipped, 0)
	switch {
	case err != nil:
		return err
	case json.Unmarshal(content, r) != nil: // whose words could quote a file
		return errors.New("they are damaged")
	case r.Version != version:
		return fmt.Errorf("they have version %d, from a later hpafix", r.Version)
	}
	return nil
}
