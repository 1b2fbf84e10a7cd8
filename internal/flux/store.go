package flux

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

// A store is the transformer file of one folder, and the kustomization that lists it or is to.
type store struct {
	*Transformer
	file     string
	text     []byte
	isListed bool

	kustomization *manifest.Stream
	// entry is the file's place under transformers.
	entry manifest.Value
}

// readStore finds the listed file that hpafix wrote, or else chooses a name that is free.
func readStore(kustomization string) (*store, error) {
	stream, err := new(manifest.Reader).Open(kustomization, manifest.AnyKind)
	if err != nil {
		return nil, err
	}
	if len(stream.Objects) != 1 {
		return nil, fmt.Errorf("%s must hold one document", kustomization)
	}
	dir, list := filepath.Dir(kustomization), stream.Objects[0].Get("transformers")
	s := &store{Transformer: &Transformer{}, kustomization: stream, entry: list.Get(strconv.Itoa(list.Len()))}
	for _, item := range list.Items() {
		file := filepath.Join(dir, item.Text())
		text, err := os.ReadFile(file)
		isOurs := bytes.Contains(text, []byte(releaseAnnotation)) || filepath.Base(file) == "hpafix.yaml" && err == nil
		if t, err := ReadTransformer(engine.File{Name: file, Content: text}); err == nil && isOurs &&
			filepath.Dir(file) == dir {
			s.Transformer, s.file, s.text, s.isListed, s.entry = t, file, text, true, item
			return s, nil
		}
	}
	for _, name := range []string{"hpafix.yaml", "hpafix-patches.yaml"} {
		s.file = filepath.Join(dir, name)
		text, err := os.ReadFile(s.file)
		// An earlier run may have been interrupted before it listed its file.
		if errors.Is(err, fs.ErrNotExist) || IsTransformer(text) {
			return s, list.Expect(manifest.List)
		}
	}
	return nil, fmt.Errorf("%s is not hpafix's, so it is not overwritten; rename it", s.file)
}

// changes returns what gives the folder some entries, in an order that leaves it whole after each.
func (s *store) changes(entries map[string][]byte) ([]FileChange, error) {
	file := FileChange{Name: s.file, Before: s.text}
	if len(entries) > 0 {
		file.After = transformerText(entries)
	}
	var edit manifest.Edit
	name, list := filepath.Base(s.file), s.entry.Parent()
	switch {
	case s.isListed == (len(entries) > 0) && bytes.Equal(file.Before, file.After):
		return nil, nil
	case s.isListed == (len(entries) > 0):
		return []FileChange{file}, nil
	case s.isListed && list.Len() == 1:
		edit = list.Delete()
	case s.isListed:
		edit = s.entry.Delete()
	case list.Len() == 0:
		edit = list.Set([]any{name})
	default:
		edit = s.entry.Set(name)
	}
	if err := manifest.Apply(edit); err != nil {
		return nil, s.entry.Errorf("%w", err)
	}
	k := s.kustomization
	listing, err := k.Bytes()
	changes := []FileChange{
		file, {k.Name, slices.Concat(k.ByteOrderMark, k.Text), slices.Concat(k.ByteOrderMark, listing)},
	}
	if s.isListed {
		slices.Reverse(changes)
	}
	return changes, err
}
