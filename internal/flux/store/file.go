package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hpafix/hpafix/internal/manifest"
)

// A File is a file's content before and after. nil stands for no file.
type File struct {
	Name          string
	Before, After []byte
}

// editedFile returns the file that a stream was read from, before and after the edits to its objects.
func editedFile(stream *manifest.Stream) (File, error) {
	edited, err := stream.Bytes()
	return File{
		Name:   stream.Name,
		Before: slices.Concat(stream.ByteOrderMark, stream.Text),
		After:  slices.Concat(stream.ByteOrderMark, edited),
	}, err
}

// ShortName returns the file's path from the working directory.
func (f File) ShortName() string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, f.Name); err == nil {
			return relative
		}
	}
	return f.Name
}

func diff(name string, stored, current []byte) string {
	return udiff.Unified(name+" (stored)", name+" (current)", string(stored), string(current))
}

// Write makes the change in one step, keeping the file's mode and any link to it.
func (f File) Write() error {
	if f.After == nil {
		return os.Remove(f.Name)
	}
	name, mode := f.Name, fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(name), ".hpafix-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(f.After)
	if err = cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
