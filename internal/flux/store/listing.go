package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A listing is the transformer file of one folder, and the kustomization.yaml that lists it or will list it.
type listing struct {
	// file is the transformer file's path. text and entries are its content, and are empty unless isListed is set.
	file     string
	text     []byte
	entries  entries
	isListed bool

	kustomization *manifest.Stream
	// item is the file's item under transformers, or the place where it would be appended.
	item manifest.Value
}

// readListing finds the listed file that hpafix wrote, or else chooses a name that is free.
func readListing(kustomization string) (*listing, error) {
	stream, err := new(manifest.Reader).Open(kustomization, manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	if len(stream.Objects) != 1 {
		return nil, fmt.Errorf("%s must hold one document", kustomization)
	}
	dir := filepath.Dir(kustomization)
	list := stream.Objects[0].Get("transformers")
	for _, item := range list.Items() {
		file := filepath.Join(dir, item.Text())
		text, err := os.ReadFile(file)
		if err != nil || filepath.Dir(file) != dir {
			continue
		}
		mayBeOurs := bytes.Contains(text, []byte(releaseAnnotation)) || filepath.Base(file) == "hpafix.yaml"
		if stored, err := readEntries(engine.File{Name: file, Content: text}); err == nil && mayBeOurs {
			return &listing{
				file: file, text: text, entries: stored, isListed: true, kustomization: stream, item: item,
			}, nil
		}
	}
	l := &listing{kustomization: stream, item: list.Get(strconv.Itoa(list.Len()))}
	for _, name := range []string{"hpafix.yaml", "hpafix-patches.yaml"} {
		l.file = filepath.Join(dir, name)
		text, err := os.ReadFile(l.file)
		// An earlier run may have been interrupted before it listed its file.
		if errors.Is(err, fs.ErrNotExist) || isTransformer(text) {
			return l, list.Expect(manifest.List)
		}
	}
	return nil, fmt.Errorf("%s is not hpafix's, so it is not overwritten; rename it", l.file)
}

// filesFor returns the file changes that give the folder the wanted entries. They are ordered so that the
// kustomization.yaml never lists a missing file.
func (l *listing) filesFor(wanted entries) ([]File, error) {
	file := File{Name: l.file, Before: l.text}
	needsFile := len(wanted) > 0
	if needsFile {
		file.After = wanted.text()
	}
	if needsFile == l.isListed {
		if bytes.Equal(file.Before, file.After) {
			return nil, nil
		}
		return []File{file}, nil
	}
	if err := manifest.Apply(l.toggle()); err != nil {
		return nil, l.item.Errorf("%w", err)
	}
	kustomization, err := editedFile(l.kustomization)
	if needsFile {
		return []File{file, kustomization}, err
	}
	return []File{kustomization, file}, err
}

// toggle returns the edit that removes the file from transformers if it is listed, and otherwise adds it.
func (l *listing) toggle() manifest.Edit {
	list := l.item.Parent()
	switch {
	case l.isListed && list.Len() == 1:
		return list.Delete()
	case l.isListed:
		return l.item.Delete()
	case list.Len() == 0:
		return list.Set([]any{filepath.Base(l.file)})
	}
	return l.item.Set(filepath.Base(l.file))
}
