package engine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// readAdditions reads the files of --add, whose objects are added to each release.
func (e *Engine) readAdditions(reader *manifest.Reader, files []string) error {
	for _, file := range files {
		stream, err := reader.Open(file, manifest.AnyKind)
		if err != nil {
			return err
		}
		if len(stream.Objects) == 0 {
			return fmt.Errorf("%s: holds no object to add", file)
		}
		for _, o := range stream.Objects {
			if o.Kind() == "" {
				return o.Root().Errorf("no Kubernetes object, which has a kind")
			}
		}
		e.additions = append(e.additions, stream)
	}
	return nil
}

// namesakes maps an object of --add to the input's object of the same kind, namespace and name.
type namesakes map[*manifest.Object]*manifest.Object

// add appends the objects of --add to the input. It leaves out those whose name the input has already,
// and returns them.
func (e *Engine) add(in *Input, namespace string) (namesakes, error) {
	existing := namesakes{}
	for _, addition := range e.additions {
		present, err := namesIn(in, addition, namespace)
		if err != nil {
			return nil, err
		}
		var missing [][]byte
		for _, o := range addition.Objects {
			if found := present.Best(nameOf(o, namespace)); len(found) > 0 {
				existing[o] = found[0]
			} else {
				missing = append(missing, o.Text())
			}
		}
		file := File{addition.Name, addition.Text}
		if len(missing) < len(addition.Objects) {
			file.Content = manifest.JoinTexts(missing...)
		}
		if err := in.Add(file); err != nil {
			return nil, err
		}
	}
	return existing, nil
}

// addRule is the rule name on the findings about --add, which come from no rule.
const addRule = "add"

// checkAdditions stops a run whose added objects collide with the chart's, or have nothing to scale.
// added holds the streams that add has appended to the input.
func (e *Engine) checkAdditions(o *Outcome, info ClusterInfo, added []*manifest.Stream, existing namesakes) error {
	collisions, err := e.findNameCollisions(o, info, existing)
	if err != nil {
		return err
	}
	o.Report = o.WithFindings(slices.Concat(o.Findings, collisions, checkAddedAutoscalers(o.Release, added)))
	return nil
}

// findNameCollisions reports each object of --add for which the chart renders a different one of the same name.
func (e *Engine) findNameCollisions(o *Outcome, info ClusterInfo, existing namesakes) ([]*finding.Finding, error) {
	var findings []*finding.Finding
	for _, addition := range e.additions {
		for _, own := range addition.Objects {
			namesake := existing[own]
			if namesake == nil {
				continue
			}
			isSame, err := e.equalsOnceRepaired(own, namesake, o, info)
			if err != nil {
				return nil, err
			}
			if isSame {
				continue
			}
			f := newAddFinding(own.Root(), nil, "%s adds %s %s, and the chart renders another of that name.",
				own.File(), own.Kind(), namesake.Get("metadata", "name").Text())
			f.Advise("To use the chart's, take it out of that file, or pass %s. To use yours, turn the chart's off.",
				finding.Add.Emptied())
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// checkAddedAutoscalers reports each added autoscaler whose target has another autoscaler, or is not in the release.
func checkAddedAutoscalers(release *scaling.Release, added []*manifest.Stream) (findings []*finding.Finding) {
	index := release.Index()
	for _, a := range release.Autoscalers {
		isAdded := slices.ContainsFunc(added, func(s *manifest.Stream) bool {
			return slices.Contains(s.Objects, a.Object.Object)
		})
		if !isAdded {
			continue
		}
		target := a.Target()
		onTarget := index.Autoscalers(target.Workload)
		rival := slices.IndexFunc(onTarget, a.IsRivalOf)
		var f *finding.Finding
		switch {
		case rival >= 0:
			f = newAddFinding(target.Ref, a.Object,
				"it is added, and %s also scales %s, so Kubernetes would stop both.", onTarget[rival], target)
			f.Advise("Turn the other off, or take this one out of its file, or pass %s.", finding.Add.Emptied())
		case target.Intended() == nil && target.KnownKind() != nil:
			f = newAddFinding(target.Ref, a.Object, "it is added for %s, which is not in the release.", target)
			f.Advise("Correct its scaleTargetRef, pass the workload with %s, or pass %s.", finding.With,
				finding.Add.Emptied())
		default:
			continue
		}
		f.Autoscaler = a
		findings = append(findings, f)
	}
	return findings
}

// newAddFinding returns a finding about --add, which stops the run.
func newAddFinding(at manifest.Value, object *scaling.Object, format string, args ...any) *finding.Finding {
	return &finding.Finding{
		Rule:     addRule,
		Severity: finding.Error,
		Stops:    true,
		At:       at,
		Object:   object,
		Problem:  finding.Textf(format, args...),
	}
}

// equalsOnceRepaired reports whether an object of --add, once repaired, equals its namesake in the input.
// That is the case when hpafix runs on its own output.
func (e *Engine) equalsOnceRepaired(addition, namesake *manifest.Object, o *Outcome, info ClusterInfo) (bool, error) {
	info.Objects = slices.Concat(o.Objects(), info.Objects)
	info.Stored = true // This keeps the inner run from applying --add again.
	alone, err := e.Repair(info, File{addition.File(), addition.Text()})
	if err != nil {
		return false, err
	}
	repaired := addition
	if parsed := alone.Objects(); len(parsed) > 0 { // A run parses only the kinds that rules read.
		repaired = parsed[0]
	}
	return reflect.DeepEqual(compare.Content(repaired), compare.Content(namesake)), nil
}

// nameOf returns an object's namespace and Kind/name. An autoscaler without a name counts under that of its target,
// which a repair will give it.
func nameOf(o *manifest.Object, namespace string) (inNamespace, key string) {
	name := cmp.Or(o.Get("metadata", "name").Text(), o.Get("spec", "scaleTargetRef", "name").Text())
	return cmp.Or(o.Get("metadata", "namespace").Text(), namespace), o.Kind() + "/" + name
}

// namesIn indexes the input's objects by nameOf. It parses the kinds that no rule reads only if the addition has one.
func namesIn(in *Input, addition *manifest.Stream, namespace string) (*scaling.Lookup[*manifest.Object], error) {
	var present scaling.Lookup[*manifest.Object]
	needsAll := slices.ContainsFunc(addition.Objects, func(o *manifest.Object) bool {
		return !scaling.IsRelevantKind(o.Kind())
	})
	for _, stream := range in.Streams {
		objects := stream.Objects
		if needsAll {
			all, err := stream.AllObjects()
			if err != nil {
				return nil, err
			}
			// The objects that get the repairs come first, and so are found first.
			objects = slices.Concat(objects, all)
		}
		for _, o := range objects {
			inNamespace, key := nameOf(o, namespace)
			present.Add(inNamespace, key, o)
		}
	}
	return &present, nil
}
