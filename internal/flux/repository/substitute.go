package repository

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// variablesOf returns the variables of a Kustomization's postBuild. It also looks for their ConfigMaps and Secrets
// among the objects that still wait for substitution, since a folder may hold its own variables.
func (w *walk) variablesOf(k *Kustomization) variables {
	return readVariables(k.spec.Get("postBuild"), func(reference manifest.Value) *manifest.Object {
		if found, err := k.home.find(reference, k.namespace); err == nil {
			return found
		}
		for _, waiting := range w.unsubstituted {
			if waiting.target != k.home {
				continue
			}
			if found := k.home.findAmong(waiting.built, reference, k.namespace); found != nil {
				return found
			}
		}
		return nil
	})
}

// substituteAndAdd substitutes the variables in a Kustomization's objects. It adds the objects to the target cluster's
// build, and the Kustomizations among them to the walk.
func (w *walk) substituteAndAdd(k *Kustomization) error {
	b := k.target
	content, unset, err := w.substitute(k)
	if err != nil {
		return err
	}
	objects, err := b.addFile(engine.File{Name: k.path, Content: content})
	if err != nil {
		return err
	}
	if len(objects) != len(k.built) {
		return errors.New("a variable's value breaks the objects apart")
	}
	b.Kustomizations = append(b.Kustomizations, k)
	// The objects after an error are still added, because the search for other clusters uses a failed walk too.
	var firstErr error
	for i, o := range objects {
		b.unsetVariables[o] = unset[i]
		switch {
		case flux.IsHelmRelease(o):
			release := b.newRelease(o)
			release.AsBuilt = flux.Identify(k.built[i])
			release.Kustomization = k
			b.addRelease(release)
		case k.ignoresReplicas(o):
			b.replicasIgnored[o.Position()] = true
		case isKustomization(o):
			if err := w.follow(o, k); firstErr == nil {
				firstErr = err
			}
		}
	}
	k.built = nil
	return firstErr
}

// substitute returns a Kustomization's objects as one stream, with their variables substituted. For each object, unset
// holds the variables that nothing sets.
func (w *walk) substitute(k *Kustomization) (content []byte, unset [][]string, err error) {
	variables := w.variablesOf(k)
	for _, name := range variables.missingSources {
		k.target.Unseen.add(unseenVariableSource, name)
	}
	noteUnknown := func(name string) { k.target.Unseen.add(unseenVariable, name) }
	var texts [][]byte
	unset = make([][]string, len(k.built))
	for i, o := range k.built {
		text := string(o.Text())
		if !disablesSubstitution(o) && affectsReleases(o) {
			text, unset[i], err = variables.substitute(text, noteUnknown)
			if err != nil {
				return nil, nil,
					fmt.Errorf("%s %s has a ${...} that cannot be substituted", o.Kind(), flux.Identify(o).Name)
			}
		}
		texts = append(texts, []byte(text))
	}
	return manifest.JoinTexts(texts...), unset, nil
}

const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

func disablesSubstitution(o *manifest.Object) bool {
	return o.Get("metadata", "annotations", substituteKey).Str() == "disabled" ||
		o.Get("metadata", "labels", substituteKey).Str() == "disabled"
}

// affectsReleases reports whether hpafix reads an object, so that a variable in it matters.
func affectsReleases(o *manifest.Object) bool {
	if o.Kind() == "ConfigMap" || o.Kind() == kindSecret {
		return true
	}
	isOfFlux := strings.HasSuffix(flux.Identify(o).Group, ".fluxcd.io")
	return isOfFlux || scaling.Known(o)
}

// checkSubstituted returns an error if text, which is part of o, holds a variable that Flux has yet to substitute.
// That happens only in a build that the user made, since a walk substitutes variables itself.
func (b *Build) checkSubstituted(o *manifest.Object, text []byte) error {
	if b.isWalked() || disablesSubstitution(o) {
		return nil
	}
	name := flux.FirstVariable(text)
	if name == "" {
		return nil
	}
	if o.Kind() == kindSecret {
		name = "${...}"
	}
	return fmt.Errorf("%s %s has an unresolved %s; use --path, or annotate it with %s: disabled if that is plain text",
		o.Kind(), flux.Identify(o).Name, name, substituteKey)
}
