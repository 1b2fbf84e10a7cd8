package remembered

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// ConfigName is that of the config among a record's files.
const ConfigName = "hpafix.yaml"

// BaseName returns the name that a remembered file had, without its folder.
func BaseName(name string) string {
	return path.Base(strings.ReplaceAll(strings.TrimSuffix(name, mark), `\`, "/"))
}

// An Exported file has a name of its own, and the key of the config that lists it.
type Exported struct {
	File
	Key string
}

// Export returns a config that gives the record's options, and the files that it names.
func (r *Record) Export() (config map[string]any, files []Exported) {
	config, isTaken := map[string]any{"apiVersion": "hpafix/v1"},
		map[string]bool{ConfigName: true, ".": true, "..": true, "/": true}
	for _, list := range []struct {
		key   string
		files []File
	}{{"overlays", r.Overlays}, {"requestsFrom", r.RequestsFrom}, {"add", r.Add}, {"values", r.Values},
		{"chart", r.Chart}} {
		var names []any
		for _, f := range list.files {
			name := BaseName(f.Name)
			if list.key == "chart" {
				name = "chart.tgz"
			}
			for isTaken[name] {
				name = fmt.Sprint(len(files), "-", strings.Trim(name, "/"))
			}
			isTaken[name], names = true, append(names, name)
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
