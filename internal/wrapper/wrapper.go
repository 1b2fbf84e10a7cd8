// Package wrapper runs Helm's install, upgrade and template with the repairs. It
// finds out what a post-renderer must be told, and sees to it that no pod is lost.
//
// An install or upgrade is rendered first in a dry run, from which all is
// judged and planned. Only then does Helm run as the user asked.
package wrapper

import (
	"context"

	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/report"
)

// A Wrapper is one of Helm's commands, as the user gave it.
type Wrapper struct {
	Helm    *helm.Helm
	Command helm.CommandLine
	// First is the user's own post-renderer, or nil.
	First   helm.Filter
	Options config.Options
	// Given names the flags on the command line, and HasConfig is set if a config file is among
	// the options. Both take the place of what the release remembers.
	Given     []string
	HasConfig bool
	// Notice tells the user one thing.
	Notice func(string)

	engine *engine.Engine
	// around is all that the wrapper has found out.
	around engine.Surroundings
}

// postRendered returns a render as the user's own post-renderer leaves it.
func (w *Wrapper) postRendered(rendered []byte) (file engine.File, err error) {
	if w.First != nil {
		if rendered, err = w.First(rendered); err != nil {
			return file, err
		}
	}
	return engine.File{Name: report.Stdin, Content: rendered}, nil
}

// Offline readies the wrapper for renders that no cluster gets.
func (w *Wrapper) Offline(namespace string) (err error) {
	w.engine, err = engine.New(w.Options, finding.Shell)
	w.around = engine.Surroundings{Namespace: namespace, SparesPods: true}
	return err
}

// Repair runs the user's post-renderer and the filter. withSwitches renders again with some values on, or
// returns nothing.
func (w *Wrapper) Repair(rendered []byte, withSwitches func([]string) ([]byte, error)) (*engine.Outcome, error) {
	file, err := w.postRendered(rendered)
	if err != nil {
		return nil, err
	}
	return w.repairWithToolkit(file, withSwitches)
}

// Template runs `helm template`, and reads no cluster. judge sees the outcome before Helm does, and may stop it.
func (w *Wrapper) Template(ctx context.Context, namespace string, judge func(*engine.Outcome) error) error {
	if err := w.Offline(namespace); err != nil {
		return err
	}
	call := w.Command.Call()
	call.Filter = func(rendered []byte) ([]byte, error) {
		outcome, err := w.Repair(rendered, func(switches []string) ([]byte, error) {
			// Helm may well fail afterwards, on a --show-only of which it gets nothing back.
			rendered, _, _ := w.Helm.Render(ctx, switchedOn(w.Command, switches).Without("output-dir").Call())
			return rendered, nil
		})
		if err != nil {
			return nil, err
		}
		if len(rendered) == 0 && w.Helm.Major == 3 {
			w.Notice("Helm handed over no manifests, so nothing was repaired. Helm 3 does that under --output-dir.")
		}
		return outcome.Manifests(), judge(outcome)
	}
	return w.Helm.Run(ctx, call)
}
