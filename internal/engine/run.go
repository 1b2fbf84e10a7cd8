package engine

import (
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// maxChanges bounds the findings and edits of one run, which cost far more memory than their causes.
const maxChanges = 250_000

// Repair is Read followed by Run.
func (e *Engine) Repair(files ...File) (*Outcome, error) {
	in, err := Read(files...)
	if err != nil {
		return nil, err
	}
	return e.Run(in)
}

// Run repairs the input's objects, in place.
//
// A repair can be judged only when all are made: it may prove harmful, or its
// document may fail verification. Starting over without it keeps each finding
// whole, and each rule's view true. Every round holds back another repair or
// locks another document, so this ends.
func (e *Engine) Run(in *Input) (*Outcome, error) {
	if err := e.add(in); err != nil {
		return nil, err
	}
	held := heldBack{}
	for {
		outcome, err := e.runRules(in, held)
		if err != nil || !held.addHarmful(outcome) && outcome.write(in.Streams) {
			return outcome, err
		}
		for _, stream := range in.Streams {
			stream.Revert()
		}
	}
}

func (e *Engine) runRules(in *Input, held heldBack) (*Outcome, error) {
	o := &Outcome{Host: e.Host, readOnly: e.ReadOnly, Release: scaling.NewRelease(in.objects(), e.Outside, e.Namespace)}
	o.Release.Version = e.Version
	checker, err := fixes.NewChecker(o.Release, e.Settings)
	if err != nil {
		return nil, err
	}
	for _, rule := range e.rules {
		err := o.apply(checker, rule, held, firstLook)
		if err == nil && rule.Name == "target-ref" {
			err = e.revisitTargets(o, checker, held)
		}
		if err != nil {
			return nil, err
		}
	}
	// A slip in a name would silently undo a skip. It is no finding, since one
	// config may serve many releases.
	for _, name := range checker.Unused {
		o.Notices = append(o.Notices, fmt.Sprintf("the config's entry for %q matches no autoscaler.", name))
	}
	o.judge(checker)
	return o, nil
}

// revisitTargets runs field-names again if a reference was mended, since that rule could not see those pods.
func (e *Engine) revisitTargets(o *Outcome, checker *fixes.Checker, held heldBack) error {
	first := e.rules[0]
	if first.Name != "field-names" || !slices.ContainsFunc(o.Findings, func(f *finding.Finding) bool { return f.Rule == "target-ref" && f.Fixed }) {
		return nil
	}
	o.Findings = slices.DeleteFunc(o.Findings, func(f *finding.Finding) bool { return f.Rule == first.Name && !f.Fixed }) // they are found again
	return o.apply(checker, first, held, secondLook)
}

// apply runs one rule and makes its repairs. A rule that goes by the structure
// runs until it repairs nothing more, since one repair may uncover the next.
func (o *Outcome) apply(checker *fixes.Checker, rule fixes.Rule, held heldBack, l look) error {
	for again := true; again; {
		var batch manifest.Batch
		findings := checker.Run(rule)
		for _, f := range findings {
			if o.changes += 1 + len(f.Remedy.Edits); o.changes > maxChanges {
				return f.At.Errorf("past the limit of %d findings and edits", maxChanges)
			}
			held.withhold(f, l)
			o.repair(f, &batch)
			if f.Fixed && f.Remedy.Harm != nil {
				o.risky = append(o.risky, riskyRepair{f, l})
			}
		}
		again = checker.Repaired(rule, findings)
		for _, f := range findings {
			if f.Fixed || !again { // the others are found again
				o.Findings = append(o.Findings, f)
			}
		}
	}
	return nil
}

// repair applies a finding's edits, if it has any and they can all be made.
func (o *Outcome) repair(f *finding.Finding, batch *manifest.Batch) {
	edits := f.Remedy.Edits
	if len(edits) == 0 || o.readOnly {
		return
	}
	var obstacle string
	if slices.ContainsFunc(edits, func(e manifest.Edit) bool { return o.Release.Object(e.Object).Outside }) {
		obstacle = "the object is not part of the release"
	} else if err := batch.Apply(edits...); err != nil {
		obstacle = err.Error()
	}
	if f.Fixed = obstacle == ""; !f.Fixed {
		f.Remedy = finding.Remedy{Advice: finding.Textf("%s hpafix cannot: %s.", f.Remedy.Advice, obstacle)}
	}
}

// write reports whether every stream could be written.
func (o *Outcome) write(streams []*manifest.Stream) bool {
	verified := true
	for _, stream := range streams {
		repaired, err := stream.Pieces()
		verified = verified && err == nil
		o.Files = append(o.Files, OutputFile{stream, repaired})
	}
	return verified
}
