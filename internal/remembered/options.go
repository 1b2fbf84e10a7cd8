package remembered

import (
	"maps"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A completion holds the options of a run while Complete adds the remembered ones.
type completion struct {
	config.Options
	// given names the options that the user gave, and reused names those taken from the record.
	given, reused []string
}

// reuse copies one remembered option, unless it is empty or the user gave it. name is the option's flag, or its key in
// the config if it has no flag.
func reuse[T string | []string | []fixes.Override | map[string]string](c *completion, name string, to *T, stored T) {
	if len(stored) > 0 && !slices.Contains(c.given, name) {
		*to = stored
		c.reused = append(c.reused, name)
	}
}

// addFiles puts remembered files among the options' in-memory files, and returns their names there.
func (c *completion) addFiles(stored []File) (names []string) {
	for _, f := range stored {
		name := suffixedName(f.Name, c.Files)
		names = append(names, name)
		c.Files[name] = f.Content
	}
	return names
}

// Complete adds each remembered option whose flag is not in given, and returns the names of those that it added.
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
	reuse(c, "--requests-from", &c.RequestsFrom, c.addFiles(r.RequestsFrom))
	reuse(c, "--overlay", &c.Overlays, c.addFiles(r.Overlays))
	reuse(c, "--add", &c.Add, c.addFiles(r.Add))
	if charts := c.addFiles(r.Chart); len(charts) > 0 {
		reuse(c, "--chart", &c.Chart, charts[0])
	}
	reuse(c, "--container", &c.Container, r.Container)
	reuse(c, "--skip", &c.Skip, r.Skip)
	reuse(c, "values", &c.Values, c.addFiles(r.Values))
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

// DisablesHpafix reports whether the options make hpafix change nothing, as in the last upgrade before plain Helm takes
// over.
func (r *Record) DisablesHpafix() bool { return slices.Contains(r.Skip, "all") && len(r.Add) == 0 }

// Of returns the record of some options, with the contents of their files. It leaves out the options that are meant for
// one run, that go stale, or that lift a guard. requests is stored instead of the files of --requests-from, because
// those may hold any manifests, even Secrets.
func Of(o config.Options, requests []byte) (_ *Record, err error) {
	r := &Record{
		Version:    formatVersion,
		Requests:   o.Requests,
		Set:        o.Set,
		Container:  o.Container,
		Skip:       o.Skip,
		Overridden: map[string]string{},
	}
	reader := &manifest.Reader{Files: o.Files}
	if r.Overlays, err = readFiles(reader.ReadFile, o.Overlays...); err != nil {
		return nil, err
	}
	if r.Add, err = readFiles(reader.ReadFile, o.Add...); err != nil {
		return nil, err
	}
	if r.Values, err = readFiles(reader.ReadFile, o.Values...); err != nil {
		return nil, err
	}
	packValues := func(name string) ([]byte, error) { return sizing.PackValues(reader, name) }
	if r.Chart, err = readFiles(packValues, o.Chart); err != nil {
		return nil, err
	}
	if len(requests) > 0 {
		r.RequestsFrom = []File{{"requests.yaml", requests}}
	}
	for _, a := range o.Autoscalers {
		r.Autoscalers = append(r.Autoscalers, Autoscaler{
			Name: a.Name, Container: a.Container, Target: a.Target, TargetType: a.TargetType, Skip: a.Skip,
		})
	}
	return r, nil
}

// readFiles reads the files of one option. It skips empty names.
func readFiles(read func(string) ([]byte, error), names ...string) (files []File, _ error) {
	for _, name := range names {
		if name == "" {
			continue
		}
		stored := storedName(name)
		content, err := read(name)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: stored, Content: content})
	}
	return files, nil
}
