package sizing

import (
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/scaling"
)

// FromRelease returns a Source with the requests that a release's own workloads state.
func FromRelease(release *scaling.Release, origin finding.Text) Source {
	return stated{release, origin}
}

type stated struct {
	release *scaling.Release
	origin  finding.Text
}

func (s stated) Request(w *scaling.Workload, c scaling.Container, name string) Answer {
	sameWorkload := s.release.Workload(w.Template.ID())
	if sameWorkload == nil {
		return Answer{}
	}
	for _, c := range sameWorkload.Counted(c.Name) {
		if amount, err := readAmount(c.Stated(scaling.Requests, name), s.origin); err == nil {
			return Answer{Amount: amount}
		}
	}
	return Answer{}
}
