package remembered

import (
	"slices"
	"testing"
)

func TestEachExportedFileHasItsOwnPathInsideTheFolder(t *testing.T) {
	r := &Record{}
	for _, name := range []string{
		"a/tuning.yaml", `b\Tuning.yaml`, "hpafix.yaml", "folder-2", "..", "/dev/fd/63", "/dev/fd/63#1",
	} {
		r.Overlays = append(r.Overlays, File{Name: name})
	}
	_, files := r.Export()
	var got []string
	for _, f := range files {
		got = append(got, f.Name)
	}
	want := []string{
		"tuning.yaml", "folder-2/Tuning.yaml", "folder-3/hpafix.yaml", "folder-4/folder-2", "unnamed.yaml",
		"piped.yaml", "folder-5/piped.yaml",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
