package finding

import (
	"slices"

	"github.com/hpafix/hpafix/internal/scaling"
)

// A Log is the findings of one run so far, in order. It is all that rules know of each other.
// The zero value is empty.
type Log struct {
	all []*Finding
	of  map[*scaling.Autoscaler][]*Finding
}

// Add appends a finding.
func (l *Log) Add(f *Finding) {
	if l.of == nil {
		l.of = map[*scaling.Autoscaler][]*Finding{}
	}
	l.all = append(l.all, f)
	l.of[f.Autoscaler] = append(l.of[f.Autoscaler], f)
	for _, other := range f.Others {
		l.of[other] = append(l.of[other], f)
	}
}

// All returns every finding. The slice is shared.
func (l *Log) All() []*Finding { return l.all }

// Of returns the findings that concern an autoscaler. The slice is shared.
func (l *Log) Of(a *scaling.Autoscaler) []*Finding { return l.of[a] }

// KeepRepairs forgets the findings that were not repaired.
func (l *Log) KeepRepairs() {
	repairs := slices.DeleteFunc(l.all, func(f *Finding) bool { return !f.Fixed })
	*l = Log{}
	for _, f := range repairs {
		l.Add(f)
	}
}
