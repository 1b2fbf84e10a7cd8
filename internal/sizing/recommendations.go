package sizing

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// krrUnknown is what KRR writes where it makes no recommendation.
const krrUnknown = "?"

// Recommendations are the requests that other manifests, VerticalPodAutoscalers
// and KRR reports state for particular containers.
type Recommendations struct {
	// amounts are added in rising order of precedence: a later file wins, and within a file a measurement wins
	// over a manifest.
	amounts scaling.Lookup[recommendation]
	files   []manifest.Value
}

// A recommendation is an answer, with the index of its file.
type recommendation struct {
	Answer
	file int
}

func (r *Recommendations) add(namespace, key string, answer Answer) {
	r.amounts.Add(namespace, key, recommendation{answer, len(r.files) - 1})
}

func (r *Recommendations) find(w *scaling.Workload, c scaling.Container, name string) []recommendation {
	return r.amounts.Best(w.Namespace, recommendationKey(w.Kind, w.Name, c.Name, name))
}

// UnmatchedFiles returns the start of each file that has no recommendation for any container of these workloads.
func (r *Recommendations) UnmatchedFiles(workloads []*scaling.Workload) (files []manifest.Value) {
	if r == nil || len(r.files) == 0 {
		return nil
	}
	matched := map[int]bool{}
	for _, w := range workloads {
		for _, c := range w.Containers() {
			for _, found := range slices.Concat(r.find(w, c, scaling.CPU), r.find(w, c, scaling.Memory)) {
				matched[found.file] = true
			}
		}
	}
	for i, file := range r.files {
		if !matched[i] {
			files = append(files, file)
		}
	}
	return files
}

func recommendationKey(kind, workload, container, name string) string {
	return strings.Join([]string{strings.ToLower(kind), workload, container, name}, "/")
}

// Request implements Source.
func (r *Recommendations) Request(w *scaling.Workload, c scaling.Container, name string) Answer {
	var withoutAmount Answer
	for _, owner := range []*scaling.Workload{w, w.Template} {
		for _, found := range slices.Backward(r.find(owner, c, name)) {
			if found.Found() {
				return found.Answer
			}
			withoutAmount = found.Answer
		}
	}
	return withoutAmount
}

// ReadRecommendations reads the files of --requests-from. namespace is the
// release's, or "".
func ReadRecommendations(reader *manifest.Reader, files []string, namespace string) (*Recommendations, error) {
	r := &Recommendations{}
	for _, file := range files {
		stream, err := reader.Open(file, func(kind string) bool { return kind == "" || scaling.IsRelevantKind(kind) })
		if err != nil {
			return nil, err
		}
		r.files = append(r.files, stream.FirstLine())
		if err := r.readManifests(scaling.NewRelease(stream.Objects, nil, namespace)); err != nil {
			return nil, err
		}
		for _, object := range stream.Objects {
			if object.Kind() != "" {
				continue
			}
			if err := r.readKRR(object.Get("scans")); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

// readManifests reads the requests of workloads, and then the recommendations of VerticalPodAutoscalers.
func (r *Recommendations) readManifests(release *scaling.Release) error {
	for _, w := range release.Workloads {
		for _, c := range w.Counted("") {
			if err := r.addRequests(w.Object, w.Kind, w.Name, c.Name, c.Get("resources", "requests")); err != nil {
				return err
			}
		}
	}
	for _, vpa := range release.OfKind("VerticalPodAutoscaler") {
		kind := vpa.Get("spec", "targetRef", "kind").Text()
		workload := vpa.Get("spec", "targetRef", "name").Text()
		for _, c := range vpa.Get("status", "recommendation", "containerRecommendations").Items() {
			if err := r.addRequests(vpa, kind, workload, c.Get("containerName").Text(), c.Get("target")); err != nil {
				return err
			}
		}
	}
	return nil
}

// addRequests adds the requests that the object o states for one container of a workload.
func (r *Recommendations) addRequests(
	o *scaling.Object, kind, workload, container string, requests manifest.Value,
) error {
	for _, name := range measuredResources {
		value := requests.Get(name)
		if !value.IsSet() {
			continue
		}
		amount, err := readAmount(value, finding.Textf("%s in %s", o, o.File()))
		if err != nil {
			return err
		}
		answer := Answer{Amount: amount, IsMeasured: o.Kind == "VerticalPodAutoscaler"}
		r.add(o.Namespace, recommendationKey(kind, workload, container, name), answer)
	}
	return nil
}

func (r *Recommendations) readKRR(scans manifest.Value) error {
	if scans.Kind() != manifest.List {
		return scans.Parent().Errorf("neither a Kubernetes object, which has a kind, nor a KRR report, which has scans")
	}
	origin := finding.Textf("KRR's %s", scans.Object().File())
	for _, scan := range scans.Items() {
		object := scan.Get("object")
		for _, name := range measuredResources {
			value := scan.Get("recommended", "requests", name, "value")
			if !value.IsSet() {
				continue
			}
			answer := Answer{
				Hint: finding.Textf("%s has %q for it, as KRR gives under an HPA unless run with --allow-hpa.", origin,
					krrUnknown),
			}
			if value.Str() != krrUnknown {
				measurement, err := readAmount(value, origin)
				if err != nil {
					return err
				}
				answer = Answer{Amount: roundUp(measurement, name), IsMeasured: true}
			}
			key := recommendationKey(object.Get("kind").Text(), object.Get("name").Text(),
				object.Get("container").Text(), name)
			r.add(object.Get("namespace").Text(), key, answer)
		}
	}
	return nil
}

// roundUp turns KRR's fractions of cores and bytes into what Kubernetes can grant.
func roundUp(a Amount, name string) Amount {
	if name == scaling.CPU {
		a.Quantity = *resource.NewMilliQuantity(a.Quantity.MilliValue(), resource.DecimalSI)
	} else {
		a.Quantity = *resource.NewQuantity(a.Quantity.Value(), resource.BinarySI)
	}
	a.Text = a.Quantity.String()
	return a
}
