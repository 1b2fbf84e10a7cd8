package scaling

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/hpafix/hpafix/internal/manifest"
)

func (r *Release) indexPods(lookup *Lookup[*Workload], w *Workload) {
	if w.UsedBy != nil {
		return
	}
	lookup.Add(w.Namespace, "", w)
	w.podLabels = labels.Set{}
	for name, value := range w.Pod().Get("metadata", "labels").Fields() {
		label := name + "=" + value.Text()
		w.podLabels[name] = value.Text()
		r.labelsInUse[name] = true
		r.labelsInUse[label] = true
		lookup.Add(w.Namespace, label, w)
	}
}

// A Selection is the workloads whose pods a selector matches. Equal selectors
// give the same Selection, so that a rule can check each once.
type Selection struct {
	Workloads []*Workload
	// Pods holds the pods that were read from a cluster.
	Pods []*Workload
}

var noSelection = &Selection{}

// Selection returns what w's selector matches, w included. An autoscaler on w
// measures all of those pods.
func (w *Workload) Selection() *Selection {
	if w.selection == nil {
		w.selection = w.readSelection()
	}
	return w.selection
}

func (w *Workload) readSelection() *Selection {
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
		return noSelection
	}
	return w.release.selection(w.Namespace, terms)
}

// Select returns what a label selector matches. An empty one matches all in the namespace.
func (r *Release) Select(namespace string, selector manifest.Value) *Selection {
	terms, ok := readSelector(selector.Get("matchLabels"), selector.Get("matchExpressions"))
	if !ok || selector.Kind() != manifest.Map {
		return noSelection
	}
	return r.selection(namespace, terms)
}

func (r *Release) selection(namespace string, terms []labels.Requirement) *Selection {
	// Drop the terms that exclude no pod, so that selectors which differ only in those share a Selection.
	terms = slices.DeleteFunc(terms, r.excludesNothing)
	selector := labels.NewSelector().Add(terms...)
	key := [2]string{namespace, selector.String()}
	if r.selections[key] == nil {
		r.selections[key] = &Selection{
			Workloads: selected(&r.pods, namespace, selector, terms),
			Pods:      selected(&r.livePods, namespace, selector, terms),
		}
	}
	return r.selections[key]
}

func (r *Release) excludesNothing(term labels.Requirement) bool {
	switch term.Operator() {
	case selection.DoesNotExist:
		return !r.labelsInUse[term.Key()]
	case selection.NotIn:
		return !slices.ContainsFunc(term.ValuesUnsorted(), func(value string) bool {
			return r.labelsInUse[term.Key()+"="+value]
		})
	}
	return false
}

// selected returns the workloads that a selector matches. For speed, it tests only those that meet its rarest term.
func selected(
	lookup *Lookup[*Workload], namespace string, selector labels.Selector, terms []labels.Requirement,
) []*Workload {
	rarest := []string{""}
	fewest := lookup.count(namespace, "")
	for _, term := range terms {
		if term.Operator() != selection.In {
			continue
		}
		keys := term.Values().List()
		count := 0
		for i, value := range keys {
			keys[i] = term.Key() + "=" + value
			count += lookup.count(namespace, keys[i])
		}
		if count <= fewest {
			rarest = keys
			fewest = count
		}
	}
	var matches []*Workload
	for _, key := range rarest {
		for _, w := range lookup.all(namespace, key) {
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

// RunsBeside reports whether w has pods that are not target's own. The same
// object stated twice is one workload, and a parked one has no pods.
func (w *Workload) RunsBeside(target *Workload) bool {
	return !w.hasKindAndNameOf(target.Object) && !w.Parked()
}

// SelectorFault returns why a metric's selector cannot be used, or "". The API server does not check it.
func SelectorFault(selector manifest.Value) string {
	if !selector.IsSet() {
		return ""
	}
	var typed metav1.LabelSelector
	if text, err := json.Marshal(selector.Any()); err != nil || json.Unmarshal(text, &typed) != nil {
		return "" // a wrong type, which is reported as such
	}
	faults := validation.ValidateLabelSelector(&typed, validation.LabelSelectorValidationOptions{}, nil)
	if len(faults) == 0 {
		return ""
	}
	slices.SortFunc(faults, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return fmt.Sprintf("%s has %q", faults[0].Field, fmt.Sprint(faults[0].BadValue))
}
