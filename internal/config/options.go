// Package config holds hpafix's options, and reads them from a config file or
// a KRM function's config.
package config

import (
	"slices"

	"github.com/hpafix/hpafix/fixes"
)

// Options are what the user asks for, before any file is read. Package postrender documents each field.
type Options struct {
	Requests                          map[string]string
	RequestsFrom, Overlays, With, Add []string
	Chart                             string
	Values, Set                       []string
	Files                             map[string][]byte

	Container, Namespace, KubeVersion, DropReplicas string
	Skip, Only                                      []string
	Autoscalers                                     []fixes.Override
}

// Paths returns every file that the options name.
func (o Options) Paths() []string {
	return slices.Concat(o.RequestsFrom, o.Overlays, o.With, o.Add, o.Values, []string{o.Chart})
}

// Chosen are the options of one run, and how the user gave them. They replace the options that a release remembers,
// except that new overlays are added to the remembered ones.
type Chosen struct {
	Options
	// Flags names the flags that were given on the command line, such as --overlay.
	Flags []string
	// HasConfigFile is set if a config file is among the sources.
	HasConfigFile bool
	// Emptied names the flags that were given an empty value. `add: []` in the config counts as an empty --add.
	Emptied []string
}

// AddsOverlays reports whether there are overlays, and no --overlay= that forgets the remembered ones.
func (c Chosen) AddsOverlays() bool {
	return len(c.Overlays) > 0 && !slices.Contains(c.Emptied, "--overlay")
}
