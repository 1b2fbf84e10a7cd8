package adopt

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/apply"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A note is a comment at the top of a stored manifest that says how hpafix has edited a workload there, as in
// "# hpafix: Deployment shop/web had replicas: 2". Users have notes stored, so their forms must not change.
const (
	notePrefix = "# hpafix: "

	hadReplicas   = "had replicas: "
	hadWhenScaled = "had whenScaled: "
	gotReplicas   = "got replicas in revision "
)

// notes are the lines at the top of a stored manifest, with their line ends.
type notes []string

// cutNotes splits a stored manifest into its notes and the rest.
func cutNotes(manifest string) (all notes, rest string) {
	for line := range strings.Lines(manifest) {
		if !strings.HasPrefix(line, notePrefix) {
			break
		}
		all = append(all, line)
		manifest = manifest[len(line):]
	}
	return all, manifest
}

// noteOn returns the start of a note, up to its value.
func noteOn(w *scaling.Workload, form string) string {
	return report.Printable(fmt.Sprintf("%s%s %s/%s %s", notePrefix, w.Kind, w.Namespace, w.Name, form))
}

// get returns the value of a note, or "".
func (n notes) get(w *scaling.Workload, form string) string {
	for _, line := range n {
		if value, isNote := strings.CutPrefix(line, noteOn(w, form)); isNote {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// with returns the notes with another value for one of them, or for "" without that one.
func (n notes) with(w *scaling.Workload, form, value string) (edited notes) {
	if n.get(w, form) == value {
		return n
	}
	for _, line := range n {
		if !strings.HasPrefix(line, noteOn(w, form)) {
			edited = append(edited, line)
		}
	}
	if value != "" {
		edited = append(edited, noteOn(w, form)+value+"\n")
	}
	return edited
}

// readInto adds to a manifest what the notes say of its workload. A number that cannot be read counts as none.
func (n notes) readInto(m apply.Manifest, w *scaling.Workload) apply.Manifest {
	if removed, err := strconv.ParseInt(n.get(w, hadReplicas), 10, 32); err == nil {
		m.Removed = removed
	}
	// An earlier hpafix may have removed the count again, and left the note.
	if revision, err := strconv.Atoi(n.get(w, gotReplicas)); err == nil && m.Replicas.IsStated {
		m.WrittenIn = revision
	}
	m.HadDelete = n.get(w, hadWhenScaled) != ""
	return m
}

// describing returns the notes with what a manifest says of hpafix's edits to its workload.
func (n notes) describing(m apply.Manifest, w *scaling.Workload) notes {
	if m.Removed != 0 {
		n = n.with(w, hadReplicas, fmt.Sprint(m.Removed))
	}
	if m.HadDelete {
		n = n.with(w, hadWhenScaled, string(apply.Delete))
	}
	if m.WrittenIn != 0 {
		return n.with(w, gotReplicas, fmt.Sprint(m.WrittenIn))
	}
	return n.with(w, gotReplicas, "")
}

// HadDelete reports whether hpafix has changed a workload's whenScaled from Delete to Retain in a record.
func HadDelete(record *cluster.Record, w *scaling.Workload) bool {
	all, _ := cutNotes(record.Manifest)
	return all.get(w, hadWhenScaled) != ""
}
