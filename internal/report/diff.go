package report

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/manifest"
)

// Diff is a unified diff of the files, for `patch -p1` or `git apply`. Its
// context stops short of whatever may be a Secret.
func Diff(files ...engine.OutputFile) ([]byte, error) {
	var out bytes.Buffer
	for _, file := range files {
		// patch finds a byte order mark as part of the first line.
		before := slices.Concat(file.ByteOrderMark, file.Text)
		after := slices.Concat(file.ByteOrderMark, file.Repaired())
		edits := lineEdits(before, after, manifest.Split, atMetadata)
		if len(edits) == 0 {
			continue
		}
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", diffPath("a", file.Name), diffPath("b", file.Name))
		if err := newHunks(before, len(file.ByteOrderMark), file.PrivateSpans()).write(&out, edits); err != nil {
			return nil, fmt.Errorf("%s:%w", file.Name, err)
		}
	}
	return out.Bytes(), nil
}

// lineEdits returns the edits that turn before into after. The diff library stops seeking a short diff after about
// a hundred changes. So each of the cuts in turn splits both sides, and if that gives the same number of pieces,
// they are compared in pairs.
func lineEdits(before, after []byte, cuts ...func([]byte) iter.Seq[[]byte]) []udiff.Edit {
	if bytes.Equal(before, after) {
		return nil
	}
	if len(cuts) == 0 {
		return udiff.Lines(string(before), string(after))
	}
	olds := slices.Collect(cuts[0](before))
	news := slices.Collect(cuts[0](after))
	if len(olds) != len(news) {
		return lineEdits(before, after)
	}
	var edits []udiff.Edit
	offset := 0
	for i, old := range olds {
		for _, edit := range lineEdits(old, news[i], cuts[1:]...) {
			edits = append(edits, udiff.Edit{Start: offset + edit.Start, End: offset + edit.End, New: edit.New})
		}
		offset += len(old)
	}
	return edits
}

// atMetadata cuts a List near each of its items, at a line that no repair touches.
func atMetadata(document []byte) iter.Seq[[]byte] {
	var pieces [][]byte
	var start, end int
	for line := range bytes.Lines(document) {
		if bytes.HasPrefix(bytes.TrimLeft(line, ` "`), []byte("metadata")) {
			pieces = append(pieces, document[start:end])
			start = end
		}
		end += len(line)
	}
	return slices.Values(append(pieces, document[start:]))
}

// diffPath writes a file's name for the header of a diff, quoted if it must be.
func diffPath(side, name string) string {
	name = side + "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(name)), "/")
	if name != Printable(name) || strings.ContainsAny(name, ` "\`) {
		return strconv.Quote(name)
	}
	return name
}
