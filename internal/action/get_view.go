package action

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// shownOptions is what get prints. It leaves out values and objects that may hold passwords. Programs rely on its JSON
// fields.
type shownOptions struct {
	listedRelease
	// EarlierRevision is the last revision with options, if the release has neither options nor hpafix's label.
	EarlierRevision int            `json:"earlierRevision,omitempty"`
	Config          map[string]any `json:"config"`
	Files           []shownFile    `json:"files"`
}

// A shownFile is a file that the config names under Key.
type shownFile struct {
	Name    string `json:"name"`
	Key     string `json:"key"`
	Objects []any  `json:"objects,omitempty"`
	// Hidden names the objects that may hold a password.
	Hidden []string `json:"hidden,omitempty"`
	// ForOtherReleases counts the overlays that are left out.
	ForOtherReleases int `json:"forOtherReleases,omitempty"`
}

// add fills in the options of a revision.
func (s *shownOptions) add(options *remembered.Record, revision *cluster.Record) error {
	config, files := options.Export()
	settings, _ := config["set"].([]any)
	for i, setting := range settings {
		key, _, _ := strings.Cut(fmt.Sprint(setting), "=")
		settings[i] = key + "=(hidden)"
	}
	s.Config = config
	s.Files = []shownFile{}
	for _, f := range files {
		file, err := showFile(f, revision)
		if err != nil {
			return err
		}
		s.Files = append(s.Files, file)
	}
	return nil
}

func showFile(f remembered.Exported, revision *cluster.Record) (shownFile, error) {
	file := shownFile{Name: f.Name, Key: f.Key}
	var objects []*manifest.Object
	switch f.Key {
	case "overlays":
		targets, err := remembered.TargetsIn(revision)
		if err != nil {
			return file, err
		}
		if objects, file.ForOtherReleases, err = targets.OverlaysForRelease(f.File); err != nil {
			return file, err
		}
	case "add", "requestsFrom":
		// The rules parse only some kinds, so a file that they accepted may still fail to parse as a whole.
		if stream, err := manifest.Read(f.Name, f.Content, manifest.AnyKind); err == nil {
			objects = stream.Objects
		}
	}
	for _, o := range objects {
		if isFreeOfSecrets(f.Key, o) {
			file.Objects = append(file.Objects, withoutHeaderValues(o.Root().Any()))
		} else {
			file.Hidden = append(file.Hidden, o.Kind()+" "+o.Get("metadata", "name").Text())
		}
	}
	return file, nil
}

// isFreeOfSecrets reports whether an object is safe to print. Overlays and HPAs are. KEDA's triggers and a whole
// workload's environment variables may hold passwords.
func isFreeOfSecrets(key string, o *manifest.Object) bool {
	if o.Get("spec", "triggers").IsSet() {
		return false
	}
	if key == "overlays" || o.Kind() == "HorizontalPodAutoscaler" {
		return true
	}
	// A workload that states nothing but requests has no image.
	isStub := scaling.Known(o) && !hasKey(o.Root(), "image")
	return key == "requestsFrom" && isStub
}

func hasKey(v manifest.Value, key string) bool {
	return slices.ContainsFunc(v.Children(), func(child manifest.Value) bool {
		return child.Key() == key || hasKey(child, key)
	})
}

// withoutHeaderValues hides the values of a lifecycle handler's HTTP headers, which may be tokens. It changes a map in
// place.
func withoutHeaderValues(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutHeaderValues(item)
		}
	case map[string]any:
		headers, _ := value["httpHeaders"].([]any)
		for _, header := range headers {
			if fields, isMap := header.(map[string]any); isMap {
				fields["value"] = "(hidden)"
			}
		}
		for _, field := range value {
			withoutHeaderValues(field)
		}
	}
	return value
}

// text returns the config and its files as one stream of YAML.
func (s *shownOptions) text(server string) []byte {
	release := fmt.Sprintf("Release %s in namespace %s at %s", s.Name, s.Namespace, server)
	if len(s.Config) == 1 { // The config has only its apiVersion.
		return fmt.Appendf(nil, "# %s remembers no options in revision %d.\n", release, s.Revision)
	}
	documents := [][]byte{fmt.Appendf(nil, "# %s, revision %d\n%s", release, s.Revision, manifest.Marshal(s.Config))}
	for _, f := range s.Files {
		comments := fmt.Appendf(nil, "# %s\n", report.Printable(f.Name))
		for _, name := range f.Hidden {
			comments = fmt.Appendf(comments, "# %s is not shown.\n", report.Printable(name))
		}
		if f.ForOtherReleases > 0 {
			comments = fmt.Appendf(comments, "# Overlays for other releases, which are not shown: %d\n",
				f.ForOtherReleases)
		}
		for _, o := range f.Objects {
			documents = append(documents, append(comments, manifest.Marshal(o)...))
			comments = nil
		}
		documents = append(documents, comments)
	}
	return manifest.JoinTexts(documents...)
}
