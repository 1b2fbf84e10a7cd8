package remembered

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// mark ends the name of a remembered file, in messages and beside a new file of that name.
const mark = " (remembered)"

// An option is one that is remembered. Those of the run are not, and nor are
// those that go stale or lift a guard.
type option struct {
	// name is the flag, or the key of one that only a config has.
	name  string
	isSet func(*Record) bool
	// restore puts the record's value into the options.
	restore func(*Record, *config.Options)
}

func plain[T string | []string | map[string]string](
	name string, stored func(*Record) T, in func(*config.Options) *T,
) option {
	return option{name, func(r *Record) bool { return len(stored(r)) > 0 }, func(r *Record, o *config.Options) {
		*in(o) = stored(r)
	}}
}

func files(name string, stored func(*Record) []File, set func(*config.Options, []string)) option {
	restore := func(r *Record, o *config.Options) {
		var names []string
		for i, f := range stored(r) {
			marked := f.Name + mark
			if _, taken := o.Files[marked]; taken { // as every pipe is /dev/fd/63
				marked = fmt.Sprintf("%s#%s%d%s", f.Name, name, i, mark)
			}
			names, o.Files[marked] = append(names, marked), f.Content
		}
		set(o, names)
	}
	return option{name, func(r *Record) bool { return len(stored(r)) > 0 }, restore}
}

func options() []option {
	type o = config.Options
	return []option{
		plain("--requests", func(r *Record) map[string]string { return r.Requests }, func(o *o) *map[string]string {
			return &o.Requests
		}),
		files("--requests-from", func(r *Record) []File { return r.RequestsFrom }, func(o *o, names []string) {
			o.RequestsFrom = names
		}),
		files("--overlay", func(r *Record) []File { return r.Overlays }, func(o *o, names []string) {
			o.Overlays = names
		}),
		files("--add", func(r *Record) []File { return r.Add }, func(o *o, names []string) { o.Add = names }),
		files("--chart", func(r *Record) []File { return r.Chart }, func(o *o, names []string) { o.Chart = names[0] }),
		plain("--container", func(r *Record) string { return r.Container }, func(o *o) *string { return &o.Container }),
		plain("--skip", func(r *Record) []string { return r.Skip }, func(o *o) *[]string { return &o.Skip }),
		files("values", func(r *Record) []File { return r.Values }, func(o *o, names []string) { o.Values = names }),
		plain("set", func(r *Record) []string { return r.Set }, func(o *o) *[]string { return &o.Set }),
		{"autoscalers", func(r *Record) bool { return len(r.Autoscalers) > 0 }, restoreAutoscalers},
	}
}

func restoreAutoscalers(r *Record, o *config.Options) {
	o.Autoscalers = nil
	for _, a := range r.Autoscalers {
		o.Autoscalers = append(o.Autoscalers, config.AutoscalerOptions{
			Name: a.Name, Container: a.Container, Target: a.Target, TargetType: a.TargetType, Skip: a.Skip,
		})
	}
}

func (r *Record) names() (names []string) {
	for _, option := range options() {
		if option.isSet(r) {
			names = append(names, option.name)
		}
	}
	return names
}

// Complete adds the remembered options whose flags are not among the given ones, and names them.
func (r *Record) Complete(o config.Options, given []string) (_ config.Options, reused []string) {
	contents := map[string][]byte{}
	maps.Copy(contents, o.Files)
	o.Files = contents
	for _, option := range options() {
		if option.isSet(r) && !slices.Contains(given, option.name) {
			option.restore(r, &o)
			reused = append(reused, option.name)
		}
	}
	return o, reused
}

// Of returns the record of some options, with the contents of their files.
func Of(o config.Options) (r *Record, err error) {
	reader := &manifest.Reader{Files: o.Files}
	read := func(open func(string) ([]byte, error), names ...string) (files []File) {
		for _, name := range names {
			f := File{Name: strings.TrimSuffix(name, mark)}
			if err == nil && name != "" {
				f.Content, err = open(name)
				files = append(files, f)
			}
		}
		return files
	}
	r = &Record{
		Version: version, Requests: o.Requests, Set: o.Set, Container: o.Container, Skip: o.Skip,
		RequestsFrom: read(reader.ReadFile, o.RequestsFrom...),
		Overlays:     read(reader.ReadFile, o.Overlays...),
		Add:          read(reader.ReadFile, o.Add...),
		Values:       read(reader.ReadFile, o.Values...),
		Chart:        read(func(name string) ([]byte, error) { return sizing.PackValues(reader, name) }, o.Chart),
	}
	for _, a := range o.Autoscalers {
		r.Autoscalers = append(r.Autoscalers, Autoscaler{a.Name, a.Container, a.Target, a.TargetType, a.Skip})
	}
	return r, err
}
