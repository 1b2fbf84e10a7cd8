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

// These are stored in users' clusters, so they must not change.
const (
	secretType    = "hpafix/options"
	secretPrefix  = "hpafix-options."
	dataKey       = "options.json.gz"
	formatVersion = 1
)

// maxZippedSize leaves room for the rest of the release in Helm's own Secret, which holds at most 1 MiB.
const maxZippedSize = 400 << 10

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
	// KeptRequests are the requests that no option gave, and that were carried over from the previous revision. They
	// are written as workloads that state nothing else. They are only shown and exported: the next upgrade takes them
	// from the manifest again.
	KeptRequests []byte `json:"keptRequests,omitempty"`
	// Overridden maps each request that hpafix changed to the amount that the chart rendered, or "" for none. The key
	// is KIND/NAME/CONTAINER/RESOURCE.
	Overridden map[string]string `json:"overridden,omitempty"`
}

// A File is a copy of a file that an option named.
type File struct {
	Name    string `json:"name"`
	Content []byte `json:"content"`
}

// An Autoscaler is an entry under autoscalers in the config, without its dropReplicas.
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

// Secret returns the manifest of the Secret that stores the record, or nil if the record is empty.
func (r *Record) Secret(release string) ([]byte, error) {
	if r.IsEmpty() {
		return nil, nil
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return nil, err
	}
	if zipped.Len() > maxZippedSize {
		return nil,
			fmt.Errorf("the files that the options name take %d KiB when packed, and a release can remember %d; "+
				"cut them down to this release's workloads", zipped.Len()>>10, maxZippedSize>>10)
	}
	return manifest.Marshal(map[string]any{
		"apiVersion": "v1",
		"kind":       "Secret",
		"type":       secretType,
		"metadata":   map[string]any{"name": SecretName(release)},
		"data":       map[string]any{dataKey: base64.StdEncoding.EncodeToString(zipped.Bytes())},
	}), nil
}

// In returns the record in a revision's manifest, or an empty record if there is none. revision names it in errors.
func In(revision string, text []byte) (*Record, error) {
	r := &Record{}
	for document := range manifest.Split(text) {
		if !bytes.Contains(document, []byte(secretType)) {
			continue
		}
		stream, err := manifest.Read(revision, document, manifest.AnyKind)
		if err != nil || len(stream.Objects) != 1 {
			continue
		}
		secret := stream.Objects[0]
		if !IsRecord(secret) {
			continue
		}
		if err := r.decode(secret.Get("data", dataKey).Str()); err != nil {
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
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, r); err != nil {
		// The parser's message is left out, because it could quote a remembered file.
		return errors.New("they are damaged")
	}
	if r.Version != formatVersion {
		return fmt.Errorf("they have version %d, from a later hpafix", r.Version)
	}
	return nil
}
