package flux

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A FileChange is a file's content before and after. nil stands for no file.
type FileChange struct {
	Name          string
	Before, After []byte
}

// Write makes the change in one step, keeping the file's mode and any link to it.
func (c FileChange) Write() error {
	if c.After == nil {
		return os.Remove(c.Name)
	}
	name, mode := c.Name, fs.FileMode(0o644)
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
	_, err = temp.Write(c.After)
	if err = cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
