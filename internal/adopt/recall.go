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

// Recalled holds the user's options, completed with those that a revision remembers, and an engine that uses them.
type Recalled struct {
	config.Options
	Engine *engine.Engine
	// Earlier is what the revision remembers.
	Earlier *remembered.Record
	// Reused names the options that are taken from Earlier.
	Reused []string
}

// Recall completes the user's options with those that a revision remembers. from may be nil. It calls notice to tell
// the user which options it reuses.
func Recall(from *cluster.Record, chosen config.Chosen, notice func(string)) (r Recalled, err error) {
	r = Recalled{Options: chosen.Options, Earlier: &remembered.Record{}}
	if from != nil {
		earlier, err := remembered.In(from.String(), []byte(from.Manifest))
		if err == nil {
			r.Earlier = earlier
		} else if !chosen.HasConfigFile { // With a config file, the remembered options are not needed.
			return r, err
		}
	}
	// A config file replaces all remembered options.
	if !chosen.HasConfigFile {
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
