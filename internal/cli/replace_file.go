package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile swaps a file's content in one step, keeping its mode and any link to it. It may be a new file.
func replaceFile(name string, content []byte) error {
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
	_, err = temp.Write(content)
	if err = cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
