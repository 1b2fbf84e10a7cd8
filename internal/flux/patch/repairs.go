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
	// autoscaler names the autoscaler that needs the repair, for the patch's comment.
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

// writeScript returns the steps for an object's repairs. It also applies each repair to object, so that the next one
// sees the result.
//
// The steps must survive later chart versions. A step does nothing once its fault is gone, and fails only where it
// would otherwise change the wrong thing.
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
			continue // repairField has applied the edits.
		}
		if err := manifest.Apply(retarget(object, r.edits)...); err != nil {
			return nil, err
		}
	}
	return s.finish(), nil
}

// retarget returns copies of the edits that apply to another object.
func retarget(object *manifest.Object, edits []manifest.Edit) []manifest.Edit {
	edits = slices.Clone(edits)
	for i := range edits {
		edits[i].Object = object
	}
	return edits
}

const replicasPointer = "/spec/replicas"

// dropReplicas removes spec.replicas. It leaves a later 0, which stops the workload on purpose, unless the chart
// states 0 today.
func (s *script) dropReplicas(r repair, replicas manifest.Value) {
	next := &step{
		comment: fmt.Sprintf("%s: %s scales this workload, so remove the chart's replicas", r.rule, r.autoscaler),
		// A remove alone would fail once the chart leaves the field out.
		operations: []string{withValue("add", replicasPointer, int64(1)), remove(replicasPointer)},
		changes:    []manifest.Path{replicas.Path()},
	}
	if stated, isCount := replicas.Int(); !isCount || stated != 0 {
		next.comment += ", unless it is 0"
		next.selector = []string{s.read(replicas.Path()).isNot("0")}
	}
	next.comment += ".\nIf you turn autoscaling off, generate these patches again. " +
		"Until then your replicas is removed too."
	s.addStep(next)
}

// sortMetrics reorders an autoscaler's metrics, as long as the chart renders them in today's order.
func (s *script) sortMetrics(r repair, list manifest.Value, e manifest.Edit) {
	var selector []string
	for _, entry := range list.Items() {
		m := scaling.ReadMetric(entry)
		source := entry.Get(m.Type.Field())
		if name := source.Get("name"); isLabelValue(name.Str()) {
			selector = append(selector, s.read(name.Path()).is(name.Str()))
		} else {
			selector = append(selector, s.read(source.Path()).isNot(null))
		}
	}
	var w patchWriter
	w.edit(list, e)
	s.addStep(&step{
		comment:    fmt.Sprintf("%s: sort the metrics of %s as the API server keeps them.", r.rule, r.autoscaler),
		selector:   selector,
		operations: w.operations,
		changes:    []manifest.Path{list.Path()},
	})
}

// amountDepth is the length of a path such as resources.requests.cpu.
const amountDepth = 3

// setsAmount reports whether an edit sets a request or a limit of a container.
func setsAmount(e manifest.Edit) bool {
	if e.Op != manifest.Set || e.From != nil {
		return false
	}
	at := len(e.Path) - amountDepth
	if at <= 0 {
		return false
	}
	return e.Path[at] == "resources" && isIndex(e.Path[at-1])
}

// setAmount sets a request or a limit. The step does nothing if the container is gone, and fails if another container
// has taken its index.
func (s *script) setAmount(r repair, object *manifest.Object, e manifest.Edit) {
	container := e.Path[:len(e.Path)-amountDepth]
	name := object.Get(container...).Get("name")
	var present []string
	if !alwaysExists(container) {
		present = []string{s.read(name.Path()).isNot(null)}
	}
	field := strings.Join(e.Path[len(e.Path)-2:], ".")
	comment := fmt.Sprintf("%s: set %s of container %s for %s", r.rule, field, name.Text(), r.autoscaler)
	next := &step{comment: comment + ".", selector: slices.Clone(present), changes: []manifest.Path{e.Path}}
	if e.IsDefault {
		// Kubernetes defaults a missing request to the limit.
		limit := slices.Concat(container, manifest.Path{"resources", string(scaling.Limits), e.Path[len(e.Path)-1]})
		next.comment = comment + ", unless the chart states it or a limit."
		next.selector = slices.Compact(append(next.selector, s.read(e.Path).is(null), s.read(limit).is(null)))
	}
	s.makeMaps(r.rule, e.Path, len(container)+1, present)
	next.operations = []string{
		withValue("test", pointer(name.Path()), name.Any()), withValue("add", pointer(e.Path), e.Value),
	}
	s.addStep(next)
}

// setField sets or removes a field of an autoscaler, whatever the chart renders there.
func (s *script) setField(r repair, e manifest.Edit) {
	at := pointer(e.Path)
	parent := e.Path[:len(e.Path)-1]
	next := &step{changes: []manifest.Path{e.Path}}
	// Only a field in spec can lack its parent: kustomize gives every object annotations while it works on it.
	isInSpec := e.Path[0] == "spec"
	if e.Op == manifest.Delete {
		next.comment = fmt.Sprintf("%s: remove %s of %s.", r.rule, e.Path, r.autoscaler)
		next.operations = []string{withValue("add", at, null), remove(at)}
		if isInSpec && !alwaysExists(parent) {
			next.selector = []string{s.read(parent).isNot(null)}
		}
	} else {
		next.comment = fmt.Sprintf("%s: set %s of %s.", r.rule, e.Path, r.autoscaler)
		if isInSpec {
			s.makeMaps(r.rule, e.Path, 2, nil)
		}
		next.operations = []string{withValue("add", at, e.Value)}
	}
	s.addStep(next)
}

// repairField adds a step that applies only while the faulty field keeps its present value.
func (s *script) repairField(r repair, object *manifest.Object) error {
	edit := editOfFaultyField(r, object)
	faulty := object.Get(edit.Path...)
	selector, isExact := s.whileFaulty(faulty, edit)
	comment := fmt.Sprintf("%s: repair %s for %s, unless the chart has fixed it.", r.rule, faulty.Path(), r.autoscaler)
	next := &step{comment: comment, selector: selector}
	// A selector cannot match a value with a slash, but the patch's target can name a version.
	if faulty.Path().String() == "apiVersion" {
		_, next.version = resid.ParseGroupVersion(faulty.Text())
	}
	w := patchWriter{}
	if isExact {
		w.tested = []manifest.Path{faulty.Path()}
	}
	if err := w.write(object, retarget(object, r.edits)); err != nil {
		return err
	}
	for _, e := range r.edits {
		// A rename or a deletion also affects the field's siblings.
		changed := e.Path
		if e.Op != manifest.Set {
			changed = e.Path[:len(e.Path)-1]
		}
		next.changes = append(next.changes, changed)
	}
	next.operations = w.operations
	s.addStep(next)
	// Setting a field also creates the missing maps above it.
	s.forgetCopiesWithin(w.added)
	return nil
}

// editOfFaultyField returns the edit whose field best shows whether the fault is still there. It prefers the
// finding's own field, and then one whose value a selector can match.
func editOfFaultyField(r repair, object *manifest.Object) manifest.Edit {
	for _, e := range r.edits {
		if slices.Equal(e.Path, r.at) {
			return e
		}
	}
	for _, e := range r.edits {
		if isLabelValue(object.Get(e.Path...).Str()) {
			return e
		}
	}
	return r.edits[0]
}

// whileFaulty returns a selector that matches a field's present value. isExact is set if the selector is precise
// enough that the field needs no test operation.
func (s *script) whileFaulty(v manifest.Value, e manifest.Edit) (selector []string, isExact bool) {
	if path := v.Path(); isIndex(v.Key()) && !v.IsSet() {
		return []string{s.read(path[:len(path)-1]).isNot(null)}, false
	}
	field := s.read(v.Path())
	number, isWhole := v.Any().(int64)
	becomesUtilization := e.Op == manifest.Rename && e.Key == scaling.Utilization.Field()
	isPercentage := number >= 10 && number <= 100
	// kustomize copies a million as 1e+06, which a selector would not match.
	isCopiedAsIs := number >= 0 && number < 1e6
	switch {
	case becomesUtilization && isPercentage:
		// Match any percentage, since the repair only moves the number.
		return []string{field.name + ">9", field.name + "<101"}, true
	case isWhole && isCopiedAsIs:
		return []string{field.is(strconv.FormatInt(number, 10))}, true
	case isLabelValue(v.Str()) && v.Str() != null:
		return []string{field.is(v.Str())}, true
	case v.IsSet():
		return []string{field.isNot(null)}, false
	}
	return []string{field.is(null)}, false
}

func isLabelValue(text string) bool { return text != "" && len(content.IsLabelValue(text)) == 0 }
