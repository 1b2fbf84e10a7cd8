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
// "# hpafix: Deployment shop/web had replicas: 2". Existing releases have notes in their records, so these texts must
// not change.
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

// noteStart returns a workload's note up to its value. label is hadReplicas, hadWhenScaled or gotReplicas.
func noteStart(w *scaling.Workload, label string) string {
	return report.Printable(fmt.Sprintf("%s%s %s/%s %s", notePrefix, w.Kind, w.Namespace, w.Name, label))
}

// get returns the value of a note, or "".
func (n notes) get(w *scaling.Workload, label string) string {
	for _, line := range n {
		if value, isNote := strings.CutPrefix(line, noteStart(w, label)); isNote {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// with returns the notes with one note set to value. An empty value removes that note.
func (n notes) with(w *scaling.Workload, label, value string) (edited notes) {
	if n.get(w, label) == value {
		return n
	}
	for _, line := range n {
		if !strings.HasPrefix(line, noteStart(w, label)) {
			edited = append(edited, line)
		}
	}
	if value != "" {
		edited = append(edited, noteStart(w, label)+value+"\n")
	}
	return edited
}

// readInto returns the manifest with the edits that the workload's notes record. It ignores a malformed number.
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

// withEditsOf returns the notes updated to record hpafix's edits of a workload's manifest.
func (n notes) withEditsOf(m apply.Manifest, w *scaling.Workload) notes {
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
	recordNotes, _ := cutNotes(record.Manifest)
	return recordNotes.get(w, hadWhenScaled) != ""
}
