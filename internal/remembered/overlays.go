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

// TargetsIn returns the targets in a revision's manifest and hooks.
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

// An overlayFile is the base name of a file, with the overlays in it.
type overlayFile struct {
	name     string
	overlays []*sizing.Overlay
}

func readOverlayFile(name string, files map[string][]byte) (overlayFile, error) {
	overlays, err := sizing.ReadOverlays(&manifest.Reader{Files: files}, []string{name})
	return overlayFile{name: baseName(storedName(name)), overlays: overlays}, err
}

func (f File) asOverlays() (overlayFile, error) {
	name := f.Name + rememberedSuffix
	return readOverlayFile(name, map[string][]byte{name: f.Content})
}

// OverlaysForRelease returns the overlays of a file that are meant for this release, and counts the others. One file
// may serve a whole cluster, if each of its overlays names one object.
func (t Targets) OverlaysForRelease(f File) (own []*manifest.Object, others int, _ error) {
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

// Completed are the options that a user has chosen, with the remembered ones that stay.
type Completed struct {
	config.Options
	// Reused names the options that are taken from the record.
	Reused []string
	// Sentences say which overlay files are kept, and what each replacement takes away.
	Sentences []string
}

// CompleteChosen adds the remembered options that a user has not replaced. New overlays come after the remembered
// ones, so that they win. Whether an old and a new overlay match the same object is decided on the given revision.
func (r *Record) CompleteChosen(chosen config.Chosen, revision *cluster.Record) (c Completed, err error) {
	if !chosen.AddsOverlays() || len(r.Overlays) == 0 {
		c.Options, c.Reused = r.Complete(chosen.Options, chosen.Flags)
		return c, nil
	}
	targets, err := TargetsIn(revision)
	if err != nil {
		return c, err
	}
	remaining := *r
	if remaining.Overlays, c.Sentences, err = r.overlaysThatStay(chosen, targets); err != nil {
		return c, err
	}
	// Complete the options as if no overlay were given, so that the remaining overlays are reused.
	otherFlags := slices.DeleteFunc(slices.Clone(chosen.Flags), func(flag string) bool { return flag == "--overlay" })
	otherOptions := chosen.Options
	otherOptions.Overlays = nil
	c.Options, c.Reused = remaining.Complete(otherOptions, otherFlags)
	c.Overlays = append(c.Overlays, chosen.Overlays...)
	return c, nil
}

// overlaysThatStay returns the remembered overlay files that no new file replaces, and sentences for the user. A new
// file replaces a remembered one if they have the same base name and match an object in common.
func (r *Record) overlaysThatStay(chosen config.Chosen, targets Targets) (kept []File, sentences []string, _ error) {
	given := map[string][]*sizing.Overlay{}
	var added []*sizing.Overlay
	for _, name := range chosen.Overlays {
		file, err := readOverlayFile(name, chosen.Files)
		if err != nil {
			return nil, nil, err
		}
		given[file.name] = append(given[file.name], file.overlays...)
		added = append(added, file.overlays...)
	}
	inForce := slices.Clone(added)
	var replaced []overlayFile
	var overridden []string
	for _, f := range r.Overlays {
		file, err := f.asOverlays()
		if err != nil {
			return nil, nil, err
		}
		if targets.haveInCommon(file.overlays, given[file.name]) {
			replaced = append(replaced, file)
		} else {
			kept = append(kept, f)
			inForce = append(inForce, file.overlays...)
			overridden = append(overridden, targets.describeOverrides(file, added)...)
		}
	}
	for _, file := range replaced {
		sentences = append(sentences, targets.describeReplacement(file, inForce))
	}
	if len(kept) > 0 {
		sentences = append(sentences, fmt.Sprintf("kept the remembered %s; the new overlays are merged last, and win.",
			strings.Join(baseNames(kept), ", ")))
	}
	return kept, append(sentences, overridden...), nil
}

// haveInCommon reports whether two files match one object of the release. Two overlays with the same kind, namespace
// and name count too. Otherwise a file that matches nothing could never be replaced.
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

// describeReplacement names the fields that a remembered file set in this release, and that no overlay sets now.
func (t Targets) describeReplacement(old overlayFile, inForce []*sizing.Overlay) string {
	var losses []string
	for _, target := range t {
		stays := statedFields(matching(inForce, target))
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

// describeOverrides names the fields that are set both by a remembered file that stays and by the new overlays.
func (t Targets) describeOverrides(old overlayFile, added []*sizing.Overlay) (sentences []string) {
	for _, target := range t {
		newFields := statedFields(matching(added, target))
		both := slices.DeleteFunc(statedFields(matching(old.overlays, target)), func(field string) bool {
			return !slices.Contains(newFields, field)
		})
		if len(both) > 0 {
			sentences = append(sentences, fmt.Sprintf("the new overlays win over %s for %s of %s.", old.name,
				strings.Join(both, ", "), target))
		}
	}
	return sentences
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
			if step != "name" { // A list item's name is already a step of the path.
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
