package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/flux/repository"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A Transformer is the Store of `flux --render`: one transformer file for a whole build.
type Transformer struct {
	file    engine.File
	entries entries
}

// OpenTransformer reads a transformer file. A file that does not exist, or the name "", counts as empty.
func OpenTransformer(name string) (*Transformer, error) {
	content, err := new(manifest.Reader).ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t := &Transformer{file: engine.File{Name: name, Content: content}}
	t.entries, err = readEntries(t.file)
	return t, err
}

// Plan implements Store.
func (t *Transformer) Plan(r *repository.Rendered) (*Change, error) { return t.entries.plan(r) }

// Propose implements Store.
func (t *Transformer) Propose(_ context.Context, builds []*repository.Build, changes []*Change) (Proposal, error) {
	wanted := entries{}
	for _, r := range builds[0].Releases {
		if stored, isStored := t.entries[keyOf(r)]; isStored {
			wanted[keyOf(r)] = stored
		}
	}
	for _, change := range changes {
		wanted.put(change)
	}
	text := wanted.text()
	p := Proposal{Diff: diff(t.file.Name, t.entries.text(), text)}
	if !bytes.Equal(t.file.Content, text) {
		p.Files = []File{{Name: t.file.Name, Before: t.file.Content, After: text}}
	}
	if t.file.Content == nil || slices.ContainsFunc(changes, func(c *Change) bool { return c.isUnlisted }) {
		p.Notice = "the input was built without " + t.file.Name + "; list it under the kustomization's transformers."
	}
	return p, nil
}

// Prove implements Store. It checks nothing, because the user made the build and hpafix cannot repeat it.
func (*Transformer) Prove(context.Context, []File, []*Change) error { return nil }
