package remembered

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
)

// ConfigName is that of the config among a record's files.
const ConfigName = "hpafix.yaml"

// keptRequestsName is that of the file with a record's kept requests.
const keptRequestsName = "kept-requests.yaml"

// WithoutKeptRequests leaves that file out of some options. Its requests are remembered as kept ones again, or they
// would win over every later --requests.
func WithoutKeptRequests(o config.Options) config.Options {
	o.RequestsFrom = slices.DeleteFunc(slices.Clone(o.RequestsFrom), func(name string) bool {
		return filepath.Base(name) == keptRequestsName
	})
	return o
}

// An Exported file has a path of its own, and the key of the config that lists it.
type Exported struct {
	File
	Key string
}

// Export returns a config that gives the record's options and kept requests, and the files that it names.
func (r *Record) Export() (config map[string]any, files []Exported) {
	config = map[string]any{"apiVersion": "hpafix/v1"}
	requestsFrom := r.RequestsFrom
	if len(r.KeptRequests) > 0 {
		requestsFrom = slices.Concat([]File{{keptRequestsName, r.KeptRequests}}, requestsFrom)
	}
	isTaken := map[string]bool{ConfigName: true}
	for _, list := range []struct {
		key   string
		files []File
	}{{"overlays", r.Overlays}, {"requestsFrom", requestsFrom}, {"add", r.Add}, {"values", r.Values},
		{"chart", r.Chart}} {
		var names []any
		for _, f := range list.files {
			name := baseName(f.Name)
			if list.key == "chart" {
				name = "chart.tgz"
			}
			name = takePath(name, isTaken)
			names = append(names, name)
			files = append(files, Exported{File{name, f.Content}, list.key})
		}
		if list.key == "chart" && names != nil {
			config[list.key] = names[0]
		} else if names != nil {
			config[list.key] = names
		}
	}
	// The other options have the same names in a record as in a config.
	rest, _ := json.Marshal(Record{
		Requests: r.Requests, Set: r.Set, Container: r.Container, Skip: r.Skip, Autoscalers: r.Autoscalers,
	})
	_ = json.Unmarshal(rest, &config) // which it has just written
	delete(config, "version")
	return config, files
}

// takePath returns a free path for a file. One whose name is taken goes into a folder, because its base name decides
// which later overlay replaces it.
func takePath(name string, isTaken map[string]bool) string {
	if name == "." || !filepath.IsLocal(name) {
		name = "unnamed.yaml"
	}
	top := name
	for i := 2; isTaken[strings.ToLower(top)]; i++ { // some file systems ignore case
		top = fmt.Sprint("folder-", i)
	}
	isTaken[strings.ToLower(top)] = true
	if top == name {
		return name
	}
	return top + "/" + name
}
