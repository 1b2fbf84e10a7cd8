package engine

import (
	"maps"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// maxChanges bounds the findings and edits of one run, which cost far more memory than their causes.
const maxChanges = 250_000

// Repair is Read followed by Run.
func (e *Engine) Repair(info ClusterInfo, files ...File) (*Outcome, error) {
	in, err := Read(files...)
	if err != nil {
		return nil, err
	}
	return e.Run(info, in)
}

// Run repairs the input's objects, in place. If a document then fails verification, it is locked
// and the run starts over, so that no finding is left with only some of its edits.
func (e *Engine) Run(info ClusterInfo, in *Input) (*Outcome, error) {
	info = e.withOptions(info)
	if info.Stored || len(e.additions) == 0 {
		return e.run(info, in)
	}
	firstAdded := len(in.Streams)
	existing, err := e.add(in, info.Namespace)
	if err != nil {
		return nil, err
	}
	outcome, err := e.run(info, in)
	if err != nil {
		return nil, err
	}
	return outcome, e.checkAdditions(outcome, info, in.Streams[firstAdded:], existing)
}

func (e *Engine) run(info ClusterInfo, in *Input) (*Outcome, error) {
	r := &run{engine: e, info: info, streams: in.Streams}
	r.release = scaling.NewRelease(in.objects(), info.Objects, info.Namespace)
	r.release.Version = info.Version
	for {
		if err := r.converge(); err != nil {
			return nil, err
		}
		if err := r.runPhase(finding.Replicas); err != nil {
			return nil, err
		}
		if files, err := write(r.streams, info.Namespace); err == nil {
			return r.outcome(files), nil
		}
		r.restart((*manifest.Stream).Revert)
	}
}

// A run is the state of one release on its way through the phases.
type run struct {
	engine  *Engine
	info    ClusterInfo
	streams []*manifest.Stream
	release *scaling.Release
	// accepted holds the repairs before the last checkpoint.
	accepted []*finding.Finding
	skipped  skippedRepairs

	// The rest belongs to one attempt.
	checker *fixes.Checker
	log     *finding.Log
	edits   int
}

// converge makes every repair that does no harm. That can be checked only when all are made, so it
// starts over without those that prove harmful. What is skipped is then tried again on top of
// the others, as a second run would, until nothing changes.
func (r *run) converge() error {
	r.accepted = nil
	r.skipped = skippedRepairs{}
	for {
		if err := r.attempt(); err != nil {
			return err
		}
		repairs := slices.DeleteFunc(slices.Clone(r.log.All()), func(f *finding.Finding) bool {
			return !f.Fixed || f.Unreported
		})
		harmful := harmfulRepairs(repairs, r.release)
		switch {
		case len(harmful) > 0:
			maps.Copy(r.skipped, harmful)
			r.restart((*manifest.Stream).Rollback)
		case len(r.skipped) > 0 && len(repairs) > 0:
			r.accepted = append(r.accepted, repairs...)
			r.skipped = skippedRepairs{}
			r.restart((*manifest.Stream).Checkpoint)
		default:
			return nil
		}
	}
}

// restart prepares each stream for another attempt, and reads the release from the streams again.
func (r *run) restart(prepare func(*manifest.Stream)) {
	for _, stream := range r.streams {
		prepare(stream)
	}
	r.release.Refresh()
}

// attempt runs the phases before Replicas.
func (r *run) attempt() (err error) {
	r.log = &finding.Log{}
	r.edits = 0
	if r.checker, err = fixes.NewChecker(r.release, r.log, r.engine.settingsFor(r.info), r.engine.rules); err != nil {
		return err
	}
	if err := r.normalise(); err != nil {
		return err
	}
	if err := r.runPhase(finding.Repair); err != nil {
		return err
	}
	return r.runPhase(finding.Diagnose)
}

// runPhase runs each rule of a phase once.
func (r *run) runPhase(phase finding.Phase) error {
	for _, rule := range r.checker.Rules(phase) {
		earlier := r.log.All()
		repairs, err := r.apply(rule)
		if err != nil {
			return err
		}
		supersede(earlier, repairs)
	}
	return nil
}

// normalise goes back to its first rule after each one that repairs. So every rule
// sees objects in which those before it have nothing left to fix.
func (r *run) normalise() error {
	rules := r.checker.Rules(finding.Normalise)
	for next := 0; next < len(rules); {
		repairs, err := r.apply(rules[next])
		if err != nil {
			return err
		}
		next++
		if len(repairs) > 0 {
			r.checker.Refresh()
			r.log.KeepRepairs() // The rules will report the unrepaired findings again.
			next = 0
		}
	}
	return nil
}

// apply runs one rule, logs its findings, and returns those that it repaired.
func (r *run) apply(rule fixes.Rule) (repairs []*finding.Finding, err error) {
	var batch manifest.Batch
	for _, f := range r.checker.Run(rule) {
		r.log.Add(f)
		r.edits += len(f.Fix.Edits)
		if r.edits+len(r.log.All()) > maxChanges {
			return nil, f.At.Errorf("past the limit of %d findings and edits", maxChanges)
		}
		if len(f.Fix.Edits) == 0 || r.info.Running {
			continue
		}
		if obstacle := r.repair(f, &batch); obstacle.IsZero() {
			f.Fixed = true
			repairs = append(repairs, f)
		} else {
			f.Fix = finding.Fix{Advice: finding.Textf("%s %s", f.Fix.Advice, obstacle)}
		}
	}
	return repairs, nil
}

// repair makes all of a finding's edits, or none and returns why.
func (r *run) repair(f *finding.Finding, batch *manifest.Batch) (obstacle finding.Text) {
	if reason, skipped := r.skipped.reason(f); skipped {
		return finding.Textf("hpafix skips this repair: %s", reason)
	}
	if slices.ContainsFunc(f.Fix.Edits, func(e manifest.Edit) bool { return r.release.Object(e.Object).Outside }) {
		return finding.Textf("hpafix cannot: the object is not part of the release.")
	}
	if err := batch.Apply(f.Fix.Edits...); err != nil {
		return finding.Textf("hpafix cannot: %s.", err.Error())
	}
	return finding.Text{}
}

// supersede withdraws the earlier findings whose faulty value a repair has overwritten.
func supersede(earlier, repairs []*finding.Finding) {
	if len(repairs) == 0 {
		return
	}
	unrepaired := map[field][]*finding.Finding{}
	for _, f := range earlier {
		if !f.Fixed {
			at := fieldAt(f.At)
			unrepaired[at] = append(unrepaired[at], f)
		}
	}
	if len(unrepaired) == 0 {
		return
	}
	for _, repair := range repairs {
		for _, edit := range repair.Fix.Edits {
			if edit.Op == manifest.Reorder {
				continue
			}
			for _, f := range unrepaired[fieldOf(edit)] {
				f.Fixed = true
				f.Unreported = true
			}
		}
	}
}

// write returns the repaired text of the streams. It fails if a document cannot be verified, but still writes
// the other streams, so that one call locks all such documents.
func write(streams []*manifest.Stream, namespace string) (files []OutputFile, err error) {
	for _, stream := range streams {
		repaired, streamErr := stream.Pieces()
		if streamErr != nil {
			err = streamErr
		}
		files = append(files, OutputFile{stream, repaired, namespace})
	}
	return files, err
}

func (r *run) outcome(files []OutputFile) *Outcome {
	report := Report{Files: files, notices: r.checker.MisspeltSkips, unmatched: r.checker.UnusedOverrides}
	for _, a := range r.release.Autoscalers {
		report.Statuses = append(report.Statuses, AutoscalerStatus{
			Autoscaler: a, isSkipped: r.checker.SkipsAll(a), isPartial: r.info.Running && r.engine.isPartial,
		})
	}
	findings := slices.DeleteFunc(slices.Concat(r.accepted, r.log.All()), func(f *finding.Finding) bool {
		return f.Unreported
	})
	return &Outcome{Report: report.WithFindings(findings), Release: r.release, checker: r.checker, info: r.info}
}
