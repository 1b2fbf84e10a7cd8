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
	var sentences []string
	switch {
	case chosen.HasFile:
	case chosen.AddsOverlays() && len(r.Earlier.Overlays) > 0:
		targets, err := remembered.TargetsIn(from)
		if err != nil {
			return r, err
		}
		if r.Options, r.Reused, sentences, err = r.Earlier.AddOverlays(chosen, targets); err != nil {
			return r, err
		}
	default:
		r.Options, r.Reused = r.Earlier.Complete(r.Options, chosen.Flags)
	}
	if len(r.Reused) > 0 {
		notice(fmt.Sprintf("reused from %s: %s.", from, strings.Join(r.Reused, ", ")))
	}
	for _, sentence := range sentences {
		notice(sentence)
	}
	r.Engine, err = engine.New(r.Options, finding.Shell)
	return r, err
}
