package store

import (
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

// Write replaces or removes the file atomically. It keeps the file's mode, and writes through a symbolic link.
func (f File) Write() error {
	if f.After == nil {
		return os.Remove(f.Name)
	}
	name := f.Name
	mode := fs.FileMode(0o644)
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
	if err := writeAndClose(temp, f.After, mode); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	if err := os.Rename(temp.Name(), name); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

func writeAndClose(file *os.File, content []byte, mode fs.FileMode) error {
	defer file.Close() // This closes the file after an error. A second Close does no harm.
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}
