package adopt

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/remembered"
)

// Recalled are options, completed with those that a revision remembers.
type Recalled struct {
	config.Options
	Engine *engine.Engine
	// Earlier is what that revision remembers, and Reused names the options that are taken from it.
	Earlier *remembered.Record
	Reused  []string
}

// Recall completes the options that the user has chosen from a revision, which may be nil, and gives notice of
// those that it reuses.
func Recall(from *cluster.Record, chosen config.Chosen, notice func(string)) (r Recalled, err error) {
	r = Recalled{Options: chosen.Options, Earlier: &remembered.Record{}}
	if from != nil {
		if earlier, err := remembered.In(from.String(), []byte(from.Manifest)); err == nil {
			r.Earlier = earlier
		} else if !chosen.HasFile {
			return r, err
		}
	}
	// A config replaces all remembered options.
	if !chosen.HasFile {
		completed, err := r.Earlier.CompleteChosen(chosen, from)
		if err != nil {
			return r, err
		}
		r.Options = completed.Options
		r.Reused = completed.Reused
		if len(r.Reused) > 0 {
			notice(fmt.Sprintf("reused from %s: %s.", from, strings.Join(r.Reused, ", ")))
		}
		for _, sentence := range completed.Sentences {
			notice(sentence)
		}
	}
	r.Engine, err = engine.New(r.Options, finding.Shell)
	return r, err
}
