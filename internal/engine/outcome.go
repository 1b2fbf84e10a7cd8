package engine

import (
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// An Outcome is all that a run found and did. It keeps the objects, so that
// nothing downstream has to parse them again.
type Outcome struct {
	// Release shows the objects as repaired.
	Release *scaling.Release
	Files   []OutputFile
	// Findings are in the order in which their edits were applied.
	Findings []*finding.Finding
	Verdicts []Verdict
	// Notices are about the options, and not the release.
	Notices []string

	namespace string
	checker   *fixes.Checker
	// isPartial is set if too little was looked at to call anything healthy.
	isPartial bool
}

// OtherScalers returns the objects that scale pods in a way that hpafix does not judge.
func (o *Outcome) OtherScalers() (scalers []*scaling.Object) {
	for _, file := range o.Files {
		scalers = append(scalers, scaling.OtherScalers(file.Stream, o.namespace)...)
	}
	return scalers
}

// An OutputFile is one stream of the input, and its repaired text.
type OutputFile struct {
	*manifest.Stream
	Pieces [][]byte
}

// Repaired returns the repaired text.
func (f OutputFile) Repaired() []byte { return slices.Concat(f.Pieces...) }

// Pieces returns all the repaired files as one stream, in pieces.
func (o *Outcome) Pieces() [][]byte {
	var streams [][][]byte
	for _, file := range o.Files {
		streams = append(streams, file.Pieces)
	}
	return manifest.Join(streams...)
}

// Manifests is Pieces, joined.
func (o *Outcome) Manifests() []byte { return slices.Concat(o.Pieces()...) }

// Unrepaired returns the findings that the output still has.
func (o *Outcome) Unrepaired() []*finding.Finding {
	var left []*finding.Finding
	for _, f := range o.Findings {
		if !f.Fixed {
			left = append(left, f)
		}
	}
	return left
}

// Stopping returns the findings for which the release must not go on.
func (o *Outcome) Stopping() []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f *finding.Finding) bool { return !f.Stops })
}

// Amend makes edits of the host's own, after the repairs.
func (o *Outcome) Amend(edits ...manifest.Edit) (err error) {
	if err := manifest.Apply(edits...); err != nil || len(edits) == 0 {
		return err
	}
	for i := 0; i < len(o.Files) && err == nil; i++ {
		o.Files[i].Pieces, err = o.Files[i].Stream.Pieces()
	}
	return err
}

// Owners returns the autoscaler of each workload that comes out without replicas.
func (o *Outcome) Owners() map[*scaling.Workload]*scaling.Autoscaler {
	owners := map[*scaling.Workload]*scaling.Autoscaler{}
	for _, v := range o.Verdicts {
		if v.OwnsCount() {
			owners[v.Target().Workload] = v.Autoscaler
		}
	}
	return owners
}
