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

// readAdditions reads the files whose objects are to join each release.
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

// add joins the additions to the input. An object that it has already is not added, and is returned with its twin.
func (e *Engine) add(in *Input, namespace string) (twins map[*manifest.Object]*manifest.Object, err error) {
	twins = map[*manifest.Object]*manifest.Object{}
	for _, addition := range e.additions {
		present, err := namesIn(in, addition, namespace)
		if err != nil {
			return nil, err
		}
		var missing [][]byte
		for _, o := range addition.Objects {
			if found := present.Best(nameOf(o, namespace)); len(found) > 0 {
				twins[o] = found[0]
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
	return twins, nil
}

// addRule stands in a rule's place on the findings about --add.
const addRule = "add"

// checkAdditions stops a run whose added objects collide with the chart's, or have nothing to scale.
// added are the streams that joined the input.
func (e *Engine) checkAdditions(
	o *Outcome, info ClusterInfo, added []*manifest.Stream, twins map[*manifest.Object]*manifest.Object,
) error {
	var findings []*finding.Finding
	stop := func(at manifest.Value, object *scaling.Object, format string, args ...any) *finding.Finding {
		f := &finding.Finding{Rule: addRule, Severity: finding.Error, Stops: true, At: at, Object: object,
			Problem: finding.Textf(format, args...)}
		findings = append(findings, f)
		return f
	}
	for _, addition := range e.additions {
		for _, own := range addition.Objects {
			if twins[own] == nil {
				continue
			}
			if isSame, err := e.repairsTo(own, twins[own], o, info); err != nil {
				return err
			} else if !isSame {
				stop(own.Root(), nil, "%s adds %s %s, and the chart renders another of that name.", own.File(),
					own.Kind(), twins[own].Get("metadata", "name").Text()).
					Advise(
						"To use the chart's, take it out of that file, or pass %s. To use yours, turn the chart's off.",
						finding.Add.Emptied())
			}
		}
	}
	index := o.Release.Index()
	for _, a := range o.Release.Autoscalers {
		if !slices.ContainsFunc(added,
			func(s *manifest.Stream) bool { return slices.Contains(s.Objects, a.Object.Object) }) {
			continue
		}
		target := a.Target()
		if rival := slices.IndexFunc(index.Autoscalers(target.Workload), a.IsRivalOf); rival >= 0 {
			stop(target.Ref, a.Object, "it is added, and %s also scales %s, so Kubernetes would stop both.",
				index.Autoscalers(target.Workload)[rival], target).
				Advise("Turn the other off, or take this one out of its file, or pass %s.", finding.Add.Emptied()).
				Autoscaler = a
		} else if target.Intended() == nil && target.KnownKind() != nil {
			stop(target.Ref, a.Object, "it is added for %s, which is not in the release.", target).
				Advise("Correct its scaleTargetRef, pass the workload with %s, or pass %s.", finding.With,
					finding.Add.Emptied()).Autoscaler = a
		}
	}
	o.Report = o.WithFindings(append(o.Findings, findings...))
	return nil
}

// repairsTo reports whether an addition, once repaired, is an object that the input has, as in a run on hpafix's
// own output.
func (e *Engine) repairsTo(addition, twin *manifest.Object, o *Outcome, info ClusterInfo) (bool, error) {
	info.Objects, info.Stored = slices.Concat(o.Objects(), info.Objects), true
	alone, err := e.Repair(info, File{addition.File(), addition.Text()})
	if err != nil {
		return false, err
	}
	repaired := cmp.Or(append(alone.Objects(), addition)...)
	return reflect.DeepEqual(compare.Content(repaired), compare.Content(twin)), nil
}

// nameOf gives an autoscaler without a name the one that it will get.
func nameOf(o *manifest.Object, namespace string) (inNamespace, key string) {
	name := cmp.Or(o.Get("metadata", "name").Text(), o.Get("spec", "scaleTargetRef", "name").Text())
	return cmp.Or(o.Get("metadata", "namespace").Text(), namespace), o.Kind() + "/" + name
}

// namesIn parses the rest of the input only if the addition has kinds that were passed over.
func namesIn(in *Input, addition *manifest.Stream, namespace string) (*scaling.Lookup[*manifest.Object], error) {
	var present scaling.Lookup[*manifest.Object]
	needsAll := slices.ContainsFunc(addition.Objects, func(o *manifest.Object) bool {
		return !scaling.Matters(o.Kind())
	})
	for _, stream := range in.Streams {
		objects := stream.Objects
		if needsAll {
			all, err := stream.Everything()
			if err != nil {
				return nil, err
			}
			objects = slices.Concat(objects, all) // the first of a name is the one that is repaired
		}
		for _, o := range objects {
			inNamespace, key := nameOf(o, namespace)
			present.Add(inNamespace, key, o)
		}
	}
	return &present, nil
}
