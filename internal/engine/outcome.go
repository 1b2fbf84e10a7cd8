package engine

import (
	"cmp"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An Outcome is all that a run found and did. It keeps the objects, so that
// nothing downstream has to parse them again. Its users only read it.
type Outcome struct {
	Report
	// Release shows the objects as repaired.
	Release *scaling.Release

	checker *fixes.Checker
	// info is what the run knew of the cluster.
	info ClusterInfo
}

// An OutputFile is one stream of the input, and its repaired text.
type OutputFile struct {
	*manifest.Stream
	Pieces [][]byte

	namespace string
}

// Repaired returns the repaired text.
func (f OutputFile) Repaired() []byte { return slices.Concat(f.Pieces...) }

// Pieces returns all the repaired files as one stream, in pieces.
func (r Report) Pieces() [][]byte {
	var streams [][][]byte
	for _, file := range r.Files {
		streams = append(streams, file.Pieces)
	}
	return manifest.Join(streams...)
}

// Manifests is Pieces, joined.
func (r Report) Manifests() []byte { return slices.Concat(r.Pieces()...) }

// Objects returns the objects that were parsed, with their repairs.
func (o *Outcome) Objects() (objects []*manifest.Object) {
	for _, file := range o.Files {
		objects = append(objects, file.Objects...)
	}
	return objects
}

// ManifestsWith returns the repaired files with some more edits, which the outcome does not keep.
func (o *Outcome) ManifestsWith(edits ...manifest.Edit) ([]byte, error) {
	var streams []*manifest.Stream
	for _, file := range o.Files {
		streams = append(streams, file.Stream)
		file.Checkpoint()
		defer file.Rollback()
	}
	if err := manifest.Apply(edits...); err != nil {
		return nil, err
	}
	files, err := write(streams, "")
	return Report{Files: files}.Manifests(), err
}

// Defects returns the autoscalers that do not work, each with the reason.
func (o *Outcome) Defects() map[*scaling.Autoscaler]finding.Text { return o.checker.Defects() }

// An Autoscaled is a workload of the release whose number of pods is left to its autoscaler.
type Autoscaled struct {
	*scaling.Workload
	Autoscaler *scaling.Autoscaler
	// Dropped is set if the input sets replicas, and the output does not.
	Dropped bool
	// Blocked is set if replicas is still there, and will be dropped once the user has fixed what stops the run.
	Blocked bool
}

// Autoscaled returns the autoscaled workloads that the run leaves without replicas, or would if it did not stop.
func (o *Outcome) Autoscaled() (all []Autoscaled) {
	autoscalers := map[*scaling.Object]*scaling.Autoscaler{}
	blocked := map[*scaling.Object]bool{}
	for _, a := range o.Release.Autoscalers {
		if w := a.Target().Workload; w != nil {
			autoscalers[w.Object] = a
		}
	}
	// A finding on replicas also links a workload to an autoscaler whose scaleTargetRef is misspelt.
	for _, f := range o.Findings {
		isFixedOrStops := f.Fixed || f.Stops
		if isFixedOrStops && f.At.Key() == "replicas" {
			autoscalers[f.Object] = cmp.Or(autoscalers[f.Object], f.Autoscaler)
			blocked[f.Object] = f.Stops
		}
	}
	for _, w := range o.Release.Workloads {
		a := autoscalers[w.Object]
		if a == nil || w.Outside {
			continue
		}
		switch {
		case blocked[w.Object]:
			all = append(all, Autoscaled{Workload: w, Autoscaler: a, Blocked: true})
		case !w.Replicas().Exists():
			dropped := w.Unedited().Get("spec", "replicas").Exists()
			all = append(all, Autoscaled{Workload: w, Autoscaler: a, Dropped: dropped})
		}
	}
	return all
}
