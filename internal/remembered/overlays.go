package remembered

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/sizing"
)

// Targets are the workloads and autoscalers of a revision, which its overlays may match.
type Targets []*scaling.Object

// TargetsIn reads them from one of Helm's records, with its hooks.
func TargetsIn(r *cluster.Record) (targets Targets, _ error) {
	text := strings.Join(append([]string{r.Manifest}, r.Hooks...), "\n---\n")
	release, err := engine.ReadRelease(engine.File{Name: r.String(), Content: []byte(text)}, r.Namespace)
	if err != nil {
		return nil, err
	}
	for _, w := range release.Workloads {
		targets = append(targets, w.Object)
	}
	for _, a := range release.Autoscalers {
		targets = append(targets, a.Object)
	}
	return targets, nil
}

// An overlayFile is one file of overlays, by its base name.
type overlayFile struct {
	name     string
	overlays []*sizing.Overlay
}

func readOverlayFile(name string, files map[string][]byte) (overlayFile, error) {
	overlays, err := sizing.ReadOverlays(&manifest.Reader{Files: files}, []string{name})
	return overlayFile{name: baseName(storedName(name)), overlays: overlays}, err
}

func (f File) asOverlays() (overlayFile, error) {
	name := f.Name + mark
	return readOverlayFile(name, map[string][]byte{name: f.Content})
}

// Own returns the overlays of a file, less those for other releases, and the number of those. One file may serve a
// whole cluster, if each of its overlays names one object.
func (t Targets) Own(f File) (own []*manifest.Object, others int, _ error) {
	file, err := f.asOverlays()
	if err != nil {
		return nil, 0, err
	}
	for _, o := range file.overlays {
		mayBeForOthers := len(file.overlays) > 1 && o.NamesOneObject()
		if mayBeForOthers && !slices.ContainsFunc(t, o.Matches) {
			others++
		} else {
			own = append(own, o.Object)
		}
	}
	return own, others, nil
}

// AddOverlays completes some options, and puts their overlays after the remembered ones, so that the new ones win. A
// new file replaces a remembered one of its base name if the two have an object in common. The sentences say which
// files are kept, and what each replacement takes away.
func (r *Record) AddOverlays(
	chosen config.Chosen, targets Targets,
) (_ config.Options, reused, sentences []string, _ error) {
	given := map[string][]*sizing.Overlay{}
	for _, name := range chosen.Overlays {
		file, err := readOverlayFile(name, chosen.Files)
		if err != nil {
			return config.Options{}, nil, nil, err
		}
		given[file.name] = append(given[file.name], file.overlays...)
	}
	rest := *r
	rest.Overlays = nil
	for _, f := range r.Overlays {
		file, err := f.asOverlays()
		if err != nil {
			return config.Options{}, nil, nil, err
		}
		if targets.haveInCommon(file.overlays, given[file.name]) {
			sentences = append(sentences, targets.describeReplacement(file, given[file.name]))
		} else {
			rest.Overlays = append(rest.Overlays, f)
		}
	}
	if len(rest.Overlays) > 0 {
		sentences = append(sentences, fmt.Sprintf("kept the remembered %s; the new overlays are merged last, and win.",
			strings.Join(baseNames(rest.Overlays), ", ")))
	}
	otherFlags := slices.DeleteFunc(slices.Clone(chosen.Flags), func(flag string) bool { return flag == "--overlay" })
	others := chosen.Options
	others.Overlays = nil
	options, reused := rest.Complete(others, otherFlags)
	options.Overlays = append(options.Overlays, chosen.Overlays...)
	return options, reused, sentences, nil
}

// haveInCommon reports whether two files match one object of the release. It is also enough that they name one alike,
// or a file that matches nothing here could never be replaced.
func (t Targets) haveInCommon(these, those []*sizing.Overlay) bool {
	for _, target := range t {
		if len(matching(these, target)) > 0 && len(matching(those, target)) > 0 {
			return true
		}
	}
	key := compare.ByName("")
	names := map[string]bool{}
	for _, o := range these {
		names[key(o.Object)] = true
	}
	return slices.ContainsFunc(those, func(o *sizing.Overlay) bool { return names[key(o.Object)] })
}

func matching(overlays []*sizing.Overlay, target *scaling.Object) []*sizing.Overlay {
	return slices.DeleteFunc(slices.Clone(overlays), func(o *sizing.Overlay) bool { return !o.Matches(target) })
}

// describeReplacement names the fields that a remembered file set in this release, and that its successor does not.
func (t Targets) describeReplacement(old overlayFile, successor []*sizing.Overlay) string {
	var losses []string
	for _, target := range t {
		stays := statedFields(matching(successor, target))
		lost := slices.DeleteFunc(statedFields(matching(old.overlays, target)), func(field string) bool {
			return slices.Contains(stays, field)
		})
		if len(lost) > 0 {
			losses = append(losses, fmt.Sprintf("%s of %s", strings.Join(lost, ", "), target))
		}
	}
	if len(losses) == 0 {
		return fmt.Sprintf("the new %s replaces the remembered one, and takes nothing away.", old.name)
	}
	return fmt.Sprintf("the new %s replaces the remembered one, and takes away %s.", old.name,
		strings.Join(losses, "; "))
}

// statedFields returns the paths of the values that some overlays set, sorted. It leaves out the values themselves,
// since a trigger's may be a credential.
func statedFields(overlays []*sizing.Overlay) (fields []string) {
	var walk func(path string, v manifest.Value)
	walk = func(path string, v manifest.Value) {
		children := compare.Children(v)
		if len(children) == 0 && v.Exists() {
			fields = append(fields, path)
		}
		for step, child := range children {
			if step != "name" { // which is a step of the path already
				walk(path+"."+step, child)
			}
		}
	}
	for _, o := range overlays {
		walk("spec", o.Object.Get("spec"))
		walk("metadata.annotations", o.Object.Get("metadata", "annotations"))
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
