package remembered

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A completion is options on their way to being completed from a record.
type completion struct {
	config.Options
	given, reused []string
}

// reuse takes one remembered option, unless it is empty or given. name is its flag, or the key of one that only
// a config has.
func reuse[T string | []string | []fixes.Override | map[string]string](c *completion, name string, to *T, stored T) {
	if len(stored) > 0 && !slices.Contains(c.given, name) {
		*to, c.reused = stored, append(c.reused, name)
	}
}

// files makes some remembered files readable, and returns their names.
func (c *completion) files(stored []File) (names []string) {
	for _, f := range stored {
		name := markedName(f.Name, c.Files)
		names = append(names, name)
		c.Files[name] = f.Content
	}
	return names
}

// Complete adds the remembered options whose flags are not among the given ones, and names them. The options of
// one run are never remembered, and nor are those that go stale or lift a guard.
func (r *Record) Complete(o config.Options, given []string) (_ config.Options, reused []string) {
	c := &completion{Options: o, given: given}
	c.Files = map[string][]byte{}
	maps.Copy(c.Files, o.Files)
	var autoscalers []fixes.Override
	for _, a := range r.Autoscalers {
		autoscalers = append(autoscalers, fixes.Override{
			Name: a.Name, Container: a.Container, Target: a.Target, TargetType: a.TargetType, Skip: a.Skip,
		})
	}
	reuse(c, "--requests", &c.Requests, r.Requests)
	reuse(c, "--requests-from", &c.RequestsFrom, c.files(r.RequestsFrom))
	reuse(c, "--overlay", &c.Overlays, c.files(r.Overlays))
	reuse(c, "--add", &c.Add, c.files(r.Add))
	reuse(c, "--chart", &c.Chart, cmp.Or(c.files(r.Chart)...))
	reuse(c, "--container", &c.Container, r.Container)
	reuse(c, "--skip", &c.Skip, r.Skip)
	reuse(c, "values", &c.Values, c.files(r.Values))
	reuse(c, "set", &c.Set, r.Set)
	reuse(c, "autoscalers", &c.Autoscalers, autoscalers)
	return c.Options, c.reused
}

// HasOptions reports whether the user gave any option.
func (r *Record) HasOptions() bool {
	_, names := r.Complete(config.Options{}, nil)
	return len(names) > 0
}

// IsEmpty reports whether there is nothing to remember.
func (r *Record) IsEmpty() bool { return !r.HasOptions() && len(r.KeptRequests) == 0 }

// TakesOff reports whether the options make hpafix change nothing, as in the last upgrade before plain Helm takes over.
func (r *Record) TakesOff() bool { return slices.Contains(r.Skip, "all") && len(r.Add) == 0 }

// Of returns the record of some options, with the contents of their files. requests takes the place of the files
// of --requests-from, which may hold any manifests, Secrets too.
func Of(o config.Options, requests []byte) (r *Record, err error) {
	reader := &manifest.Reader{Files: o.Files}
	read := func(open func(string) ([]byte, error), names ...string) (files []File) {
		for _, name := range names {
			f := File{Name: storedName(name)}
			if err == nil && name != "" {
				f.Content, err = open(name)
				files = append(files, f)
			}
		}
		return files
	}
	r = &Record{
		Version: version, Requests: o.Requests, Set: o.Set, Container: o.Container, Skip: o.Skip,
		Overridden: map[string]string{},
		Overlays:   read(reader.ReadFile, o.Overlays...),
		Add:        read(reader.ReadFile, o.Add...),
		Values:     read(reader.ReadFile, o.Values...),
		Chart:      read(func(name string) ([]byte, error) { return sizing.PackValues(reader, name) }, o.Chart),
	}
	if len(requests) > 0 {
		r.RequestsFrom = []File{{"requests.yaml", requests}}
	}
	for _, a := range o.Autoscalers {
		r.Autoscalers = append(r.Autoscalers, Autoscaler{a.Name, a.Container, a.Target, a.TargetType, a.Skip})
	}
	return r, err
}
