package remembered

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
)

// ConfigName is the file name of an exported config.
const ConfigName = "hpafix.yaml"

// keptRequestsName is the file name under which a record's KeptRequests are exported.
const keptRequestsName = "kept-requests.yaml"

// WithoutKeptRequests removes an exported file of kept requests from RequestsFrom. Its requests must be remembered as
// KeptRequests again: as RequestsFrom, they would win over every later --requests.
func WithoutKeptRequests(o config.Options) config.Options {
	o.RequestsFrom = slices.DeleteFunc(slices.Clone(o.RequestsFrom), func(name string) bool {
		return filepath.Base(name) == keptRequestsName
	})
	return o
}

// An Exported is a remembered file whose Name is a unique path, relative to the exported config.
type Exported struct {
	File
	// Key is the key of the config that lists the file.
	Key string
}

// Export returns a config that gives the record's options and kept requests, and the files that it names.
func (r *Record) Export() (settings map[string]any, files []Exported) {
	settings = r.settingsWithoutFiles()
	isTaken := map[string]bool{ConfigName: true}
	exportFile := func(key, name string, content []byte) string {
		path := takePath(name, isTaken)
		files = append(files, Exported{File: File{Name: path, Content: content}, Key: key})
		return path
	}
	exportList := func(key string, list []File) {
		var paths []any
		for _, f := range list {
			paths = append(paths, exportFile(key, baseName(f.Name), f.Content))
		}
		if paths != nil {
			settings[key] = paths
		}
	}

	requestsFrom := r.RequestsFrom
	if len(r.KeptRequests) > 0 {
		requestsFrom = slices.Concat([]File{{keptRequestsName, r.KeptRequests}}, requestsFrom)
	}
	exportList("overlays", r.Overlays)
	exportList("requestsFrom", requestsFrom)
	exportList("add", r.Add)
	exportList("values", r.Values)
	if len(r.Chart) > 0 {
		settings["chart"] = exportFile("chart", "chart.tgz", r.Chart[0].Content)
	}
	return settings, files
}

// settingsWithoutFiles returns a config of the options that name no file. These have the same keys in a record as in a
// config, so a round trip through JSON converts them. It cannot fail on plain strings.
func (r *Record) settingsWithoutFiles() map[string]any {
	text, _ := json.Marshal(Record{
		Requests: r.Requests, Set: r.Set, Container: r.Container, Skip: r.Skip, Autoscalers: r.Autoscalers,
	})
	settings := map[string]any{"apiVersion": "hpafix/v1"}
	_ = json.Unmarshal(text, &settings)
	delete(settings, "version")
	return settings
}

// takePath reserves a free path for a file. If the name is taken, the file goes into a folder. It must not be renamed,
// because an overlay's base name decides which later overlay replaces it.
func takePath(name string, isTaken map[string]bool) string {
	if name == "." || !filepath.IsLocal(name) {
		name = "unnamed.yaml"
	}
	top := name
	for i := 2; isTaken[strings.ToLower(top)]; i++ { // Some file systems ignore case.
		top = fmt.Sprint("folder-", i)
	}
	isTaken[strings.ToLower(top)] = true
	if top == name {
		return name
	}
	return top + "/" + name
}
