package report

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/postrender"
)

// Diff is a unified diff of the files, for `patch -p1` or `git apply`.
func Diff(files ...postrender.RepairedFile) ([]byte, error) {
	var out []byte
	for _, file := range files {
		text, err := udiff.ToUnified(label("a", file.Name), label("b", file.Name), string(file.Before), lineEdits(file), udiff.DefaultContextLines)
		if err != nil {
			return nil, err
		}
		out = append(out, text...)
	}
	return out, nil
}

// lineEdits compares document by document, because the library stops seeking a
// short diff after about a hundred changes.
func lineEdits(file postrender.RepairedFile) []udiff.Edit {
	before, after := slices.Collect(manifest.Split(file.Before)), slices.Collect(manifest.Split(file.After))
	if len(before) != len(after) {
		return udiff.Lines(string(file.Before), string(file.After))
	}
	var edits []udiff.Edit
	offset := 0
	for i := range before {
		if !bytes.Equal(before[i], after[i]) {
			for _, edit := range udiff.Lines(string(before[i]), string(after[i])) {
				edits = append(edits, udiff.Edit{Start: offset + edit.Start, End: offset + edit.End, New: edit.New})
			}
		}
		offset += len(before[i])
	}
	return edits
}

func label(side, name string) string {
	name = side + "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(name)), "/")
	if name != Printable(name) || strings.ContainsAny(name, ` "\`) {
		return strconv.Quote(name)
	}
	return name
}
