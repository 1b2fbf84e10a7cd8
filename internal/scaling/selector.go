package scaling

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hpafix/hpafix/internal/manifest"
)

func (r *Release) indexPods(w *Workload) {
	if w.lent {
		return
	}
	r.pods.Add(w.Namespace, "", w)
	w.podLabels = labels.Set{}
	for name, value := range w.Pod().Get("metadata", "labels").Fields() {
		w.podLabels[name] = value.Text()
		r.pods.Add(w.Namespace, name+"="+value.Text(), w)
	}
}

// Bystanders returns the other workloads whose pods w's selector matches. An
// autoscaler on w measures those pods too.
func (w *Workload) Bystanders() []*Workload {
	stated := w.Get("spec", "selector")
	if !stated.IsSet() && w.Template != nil {
		stated = w.Template.Get("spec", "selector")
	}
	matchLabels := stated.Get("matchLabels")
	if w.Kind == "ReplicationController" {
		matchLabels = stated
	}
	terms, ok := readSelector(matchLabels, stated.Get("matchExpressions"))
	if !ok || len(terms) == 0 {
		return nil
	}
	return slices.DeleteFunc(w.release.selected(w.Namespace, terms), func(other *Workload) bool {
		return other.Kind == w.Kind && other.Name == w.Name || other == w.Template || other.Scalable() && other.Parked()
	})
}

// Selected returns the workloads whose pods a label selector matches. An empty
// selector matches all in the namespace.
func (r *Release) Selected(namespace string, selector manifest.Value) []*Workload {
	terms, ok := readSelector(selector.Get("matchLabels"), selector.Get("matchExpressions"))
	if !ok || selector.Kind() != manifest.Map {
		return nil
	}
	return r.selected(namespace, terms)
}

// selected tests only the pods that meet the selector's rarest term.
func (r *Release) selected(namespace string, terms []labels.Requirement) []*Workload {
	rarest, fewest := []string{""}, r.pods.count(namespace, "")
	for _, term := range terms {
		if term.Operator() != selection.In {
			continue
		}
		keys, count := term.Values().List(), 0
		for i, value := range keys {
			keys[i] = term.Key() + "=" + value
			count += r.pods.count(namespace, keys[i])
		}
		if count <= fewest {
			rarest, fewest = keys, count
		}
	}
	selector := labels.NewSelector().Add(terms...)
	var matches []*Workload
	for _, key := range rarest {
		for _, w := range r.pods.all(namespace, key) {
			if selector.Matches(w.podLabels) {
				matches = append(matches, w)
			}
		}
	}
	return matches
}

var operators = map[string]selection.Operator{
	"in": selection.In, "notin": selection.NotIn, "exists": selection.Exists, "doesnotexist": selection.DoesNotExist,
}

// readSelector fails where Kubernetes would reject the selector.
func readSelector(matchLabels, matchExpressions manifest.Value) (terms []labels.Requirement, ok bool) {
	ok = matchLabels.Expect(manifest.Map) == nil && matchExpressions.Expect(manifest.List) == nil
	add := func(key string, operator selection.Operator, values []string) {
		if term, err := labels.NewRequirement(key, operator, values); err == nil {
			terms = append(terms, *term)
		} else {
			ok = false
		}
	}
	for name, value := range matchLabels.Fields() {
		add(name, selection.In, []string{value.Text()})
	}
	for _, expression := range matchExpressions.Items() {
		var values []string
		for _, value := range expression.Get("values").Items() {
			values = append(values, value.Text())
		}
		add(expression.Get("key").Text(), operators[strings.ToLower(expression.Get("operator").Str())], values)
	}
	return terms, ok
}
