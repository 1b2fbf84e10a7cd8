package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/manifest"
)

// hunks writes the hunks of one file. The diff library gives every hunk the same
// context, where ours must shrink beside private lines.
type hunks struct {
	lines   []string
	starts  []int // the offset of each line, and then the length of the text
	private []bool
}

// A change replaces the lines from first up to end.
type change struct {
	first, end int
	added      []string
}

// newHunks marks the lines of text that the private spans touch. Their offsets count from shift bytes into text.
func newHunks(text []byte, shift int, private []manifest.Span) hunks {
	h := hunks{lines: slices.Collect(strings.Lines(string(text))), starts: []int{0}}
	for i, line := range h.lines {
		h.starts = append(h.starts, h.starts[i]+len(line))
	}
	h.private = make([]bool, len(h.lines))
	for _, span := range private {
		for i := h.lineAt(span.Start + shift); span.Start < span.End && h.starts[i] < span.End+shift; i++ {
			h.private[i] = true
		}
	}
	return h
}

func (h hunks) lineAt(offset int) int {
	i, atStart := slices.BinarySearch(h.starts, offset)
	if atStart {
		return i
	}
	return i - 1
}

// changes widens the edits to whole lines: two JSON documents may share one.
func (h hunks) changes(edits []udiff.Edit) (changes []change) {
	for i := 0; i < len(edits); {
		c := change{first: h.lineAt(edits[i].Start)}
		text := ""
		copied := h.starts[c.first]
		for c.end = c.first; i < len(edits) && h.lineAt(edits[i].Start) <= c.end; i++ {
			text += h.between(copied, edits[i].Start) + edits[i].New
			copied = edits[i].End
			c.end, _ = slices.BinarySearch(h.starts, copied)
		}
		c.added = slices.Collect(strings.Lines(text + h.between(copied, h.starts[c.end])))
		changes = append(changes, c)
	}
	return changes
}

func (h hunks) between(from, to int) string {
	first := h.lineAt(from)
	end := min(h.lineAt(to)+1, len(h.lines))
	return strings.Join(h.lines[first:end], "")[from-h.starts[first] : to-h.starts[first]]
}

func (h hunks) write(out *bytes.Buffer, edits []udiff.Edit) error {
	changes := h.changes(edits)
	growth := 0
	for len(changes) > 0 {
		count := 1
		for count < len(changes) && h.shareHunk(changes[count-1], changes[count]) {
			count++
		}
		first := changes[0].first
		end := changes[count-1].end
		if i := slices.Index(h.private[first:end], true); i >= 0 {
			return fmt.Errorf("%d: a repair shares this line with a Secret or another object, so no diff is shown; "+
				"give each object lines of its own", first+i+1)
		}
		growth += h.writeHunk(out, changes[:count], growth)
		changes = changes[count:]
	}
	return nil
}

// shareHunk reports whether the lines between two changes are few enough to be context, and none is private.
func (h hunks) shareHunk(earlier, later change) bool {
	gap := h.private[earlier.end:later.first]
	return len(gap) <= 2*udiff.DefaultContextLines && !slices.Contains(gap, true)
}

// writeHunk returns how many lines the changes add. It writes as much context before them as after them, since
// patch takes a shorter context to mean the edge of the file.
func (h hunks) writeHunk(out *bytes.Buffer, changes []change, growth int) (added int) {
	first := changes[0].first
	end := changes[len(changes)-1].end
	for range udiff.DefaultContextLines {
		isPrivateAbove := first > 0 && h.private[first-1]
		isPrivateBelow := end < len(h.lines) && h.private[end]
		if isPrivateAbove || isPrivateBelow {
			break
		}
		first = max(first-1, 0)
		end = min(end+1, len(h.lines))
	}
	for _, c := range changes {
		added += len(c.added) - (c.end - c.first)
	}
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineRange(first, end-first), lineRange(first+growth, end-first+added))
	write := func(sign string, lines []string) {
		for _, line := range lines {
			out.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for _, c := range changes {
		write(" ", h.lines[first:c.first])
		write("-", h.lines[c.first:c.end])
		write("+", c.added)
		first = c.end
	}
	write(" ", h.lines[first:end])
	return added
}

// lineRange names an empty range by the line before it.
func lineRange(first, count int) string {
	if count == 0 {
		return fmt.Sprintf("%d,0", first)
	}
	return fmt.Sprintf("%d,%d", first+1, count)
}
