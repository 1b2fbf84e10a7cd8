package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A repair is one finding's edits to one object.
type repair struct {
	rule string
	// autoscaler names the one that needs the repair, for the patch's comment.
	autoscaler string
	kind       finding.Kind
	// isOfWorkload is set if the faulty object runs pods.
	isOfWorkload bool
	// at is the faulty field.
	at    manifest.Path
	edits []manifest.Edit
}

func repairOf(f *finding.Finding) repair {
	r := repair{rule: f.Rule, kind: f.Kind, autoscaler: "an autoscaler", at: f.At.Path(), edits: f.Fix.Edits}
	r.isOfWorkload = f.Object != nil && f.Object.Info.RunsPods()
	if a := f.Autoscaler; a != nil && !flux.HasPlaceholder(a.Name) {
		r.autoscaler = a.Kind + " " + a.Name
	}
	return r
}

// writeScript replays the repairs on object, to see what each finds there. A repair whose
// fault has gone does nothing. One fails only where it would otherwise change the wrong thing.
func writeScript(object *manifest.Object, repairs []repair) ([]*step, error) {
	s := &script{}
	for _, r := range repairs {
		first := r.edits[0]
		switch {
		case dropsReplicas(first):
			s.dropReplicas(r, object.Get(first.Path...))
		case first.Op == manifest.Reorder:
			s.sortMetrics(r, object.Get(first.Path...), first)
		case setsAmount(first):
			for _, e := range r.edits {
				s.setAmount(r, object, e)
			}
		case r.kind == finding.Overlaid && r.isOfWorkload:
			for _, e := range r.edits {
				s.setWorkloadField(r, object, e)
			}
		case r.kind == finding.Overlaid && r.at.String() == "spec":
			for _, e := range r.edits {
				s.setField(r, e)
			}
		default:
			if err := s.repairField(r, object); err != nil {
				return nil, err
			}
			continue
		}
		if err := manifest.Apply(onto(object, r.edits)...); err != nil {
			return nil, err
		}
	}
	return s.finish(), nil
}

func onto(object *manifest.Object, edits []manifest.Edit) []manifest.Edit {
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].Object = object
	}
	return edits
}

const replicasPointer = "/spec/replicas"

func (s *script) dropReplicas(r repair, count manifest.Value) {
	// A remove alone would fail once the chart leaves the field out.
	next := &step{
		operations: []string{withValue("add", replicasPointer, int64(1)), remove(replicasPointer)},
		changes:    []manifest.Path{count.Path()},
	}
	next.why = fmt.Sprintf("%s: %s scales this workload, so remove the chart's replicas", r.rule, r.autoscaler)
	if stated, isCount := count.Int(); !isCount || stated != 0 {
		next.why += ", unless it is 0"
		next.when = []string{s.read(count.Path()).isNot("0")}
	}
	next.why += ".\nIf you turn autoscaling off, generate these patches again. Until then your replicas is removed too."
	s.act(next)
}

// sortMetrics leaves any other list than the one that it was made for.
func (s *script) sortMetrics(r repair, list manifest.Value, e manifest.Edit) {
	var when []string
	for _, entry := range list.Items() {
		m := scaling.ReadMetric(entry)
		source := entry.Get(m.Type.Field())
		if name := source.Get("name"); isLabelValue(name.Str()) {
			when = append(when, s.read(name.Path()).is(name.Str()))
		} else {
			when = append(when, s.read(source.Path()).isNot(null))
		}
	}
	var w patchWriter
	w.edit(list, e)
	why := fmt.Sprintf("%s: sort the metrics of %s as the API server keeps them.", r.rule, r.autoscaler)
	s.act(&step{why: why, when: when, operations: w.operations, changes: []manifest.Path{list.Path()}})
}

// amountDepth is the length of resources.requests.NAME.
const amountDepth = 3

func setsAmount(e manifest.Edit) bool {
	at := len(e.Path) - amountDepth
	return e.Op == manifest.Set && e.From == nil && at > 0 && e.Path[at] == "resources" && isIndex(e.Path[at-1])
}

func (s *script) setAmount(r repair, object *manifest.Object, e manifest.Edit) {
	container := e.Path[:len(e.Path)-amountDepth]
	name := object.Get(container...).Get("name")
	var present []string
	if !isCertain(container) {
		present = []string{s.read(name.Path()).isNot(null)}
	}
	field := strings.Join(e.Path[len(e.Path)-2:], ".")
	why := fmt.Sprintf("%s: set %s of container %s for %s", r.rule, field, name.Text(), r.autoscaler)
	next := &step{why: why + ".", when: slices.Clone(present), changes: []manifest.Path{e.Path}}
	if e.IsDefault {
		// A limit stands in for a missing request.
		limit := slices.Concat(container, manifest.Path{"resources", string(scaling.Limits), e.Path[len(e.Path)-1]})
		next.why = why + ", unless the chart states it or a limit."
		next.when = slices.Compact(append(next.when, s.read(e.Path).is(null), s.read(limit).is(null)))
	}
	s.makeMaps(r.rule, e.Path, len(container)+1, present)
	next.operations = []string{
		withValue("test", pointer(name.Path()), name.Any()), withValue("add", pointer(e.Path), e.Value),
	}
	s.act(next)
}

// setField sets or removes a field of an autoscaler, whatever the chart renders there.
func (s *script) setField(r repair, e manifest.Edit) {
	at, parent := pointer(e.Path), e.Path[:len(e.Path)-1]
	next := &step{why: fmt.Sprintf("%s: set %s of %s.", r.rule, e.Path, r.autoscaler), changes: []manifest.Path{e.Path}}
	// kustomize gives every object annotations while it works on it.
	isInSpec := e.Path[0] == "spec"
	if e.Op == manifest.Delete {
		next.why = fmt.Sprintf("%s: remove %s of %s.", r.rule, e.Path, r.autoscaler)
		next.operations = []string{withValue("add", at, null), remove(at)}
		if isInSpec && !isCertain(parent) {
			next.when = []string{s.read(parent).isNot(null)}
		}
	} else {
		if isInSpec {
			s.makeMaps(r.rule, e.Path, 2, nil)
		}
		next.operations = []string{withValue("add", at, e.Value)}
	}
	s.act(next)
}

// repairField applies a repair while its faulty field is as it was.
func (s *script) repairField(r repair, object *manifest.Object) error {
	probe := probeOf(r, object)
	faulty := object.Get(probe.Path...)
	when, isExact := s.whileFaulty(faulty, probe)
	why := fmt.Sprintf("%s: repair %s for %s, unless the chart has fixed it.", r.rule, faulty.Path(), r.autoscaler)
	next := &step{why: why, when: when}
	// No selector takes a slash, but the patch's own target can name a version.
	if faulty.Path().String() == "apiVersion" {
		_, next.version = resid.ParseGroupVersion(faulty.Text())
	}
	w := patchWriter{}
	if isExact {
		w.tested = []manifest.Path{faulty.Path()}
	}
	if err := w.write(object, onto(object, r.edits)); err != nil {
		return err
	}
	for _, e := range r.edits {
		// A rename or a deletion also changes what stands beside it.
		changed := e.Path
		if e.Op != manifest.Set {
			changed = e.Path[:len(e.Path)-1]
		}
		next.changes = append(next.changes, changed)
	}
	next.operations = w.operations
	s.act(next)
	// A Set makes the maps above it.
	s.notes = slices.DeleteFunc(s.notes, func(n note) bool { return slices.ContainsFunc(w.madeMaps, n.path.Within) })
	return nil
}

// probeOf returns the edit whose field best tells whether the fault is still there.
func probeOf(r repair, object *manifest.Object) manifest.Edit {
	for _, tells := range []func(manifest.Edit) bool{
		func(e manifest.Edit) bool { return slices.Equal(e.Path, r.at) },
		func(e manifest.Edit) bool { return isLabelValue(object.Get(e.Path...).Str()) },
	} {
		if i := slices.IndexFunc(r.edits, tells); i >= 0 {
			return r.edits[i]
		}
	}
	return r.edits[0]
}

// whileFaulty returns a selector for a field's present value, and whether that leaves nothing to test.
func (s *script) whileFaulty(v manifest.Value, e manifest.Edit) (when []string, isExact bool) {
	if path := v.Path(); isIndex(v.Key()) && !v.IsSet() {
		return []string{s.read(path[:len(path)-1]).isNot(null)}, false
	}
	n := s.read(v.Path())
	number, isWhole := v.Any().(int64)
	switch becomesPercent := e.Op == manifest.Rename && e.Key == scaling.Utilization.Field(); {
	case becomesPercent && number >= 10 && number <= 100:
		return []string{n.name + ">9", n.name + "<101"}, true // any percentage, since the number only moves
	case isWhole && number >= 0 && number < 1e6: // kustomize copies a larger one as 1e+06
		return []string{n.is(strconv.FormatInt(number, 10))}, true
	case isLabelValue(v.Str()) && v.Str() != null:
		return []string{n.is(v.Str())}, true
	case v.IsSet():
		return []string{n.isNot(null)}, false
	}
	return []string{n.is(null)}, false
}

func isLabelValue(text string) bool { return text != "" && len(content.IsLabelValue(text)) == 0 }
