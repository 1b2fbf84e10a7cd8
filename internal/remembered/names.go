package remembered

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
)

// mark ends the name of a remembered file, in messages and beside a new file of that name.
const mark = " (remembered)"

// pipeName stands for the name of every pipe, since a shell numbers them as it likes.
const pipeName = "piped.yaml"

var (
	anyMark = lazy.Regexp(` \(remembered( \d+)?\)$`)
	// Earlier releases stored the second file of one name with a number after a #.
	anyPipe = lazy.Regexp(`^(/dev/stdin|/dev/fd/\d+|/proc/[^/]+/fd/\d+)(#\d+)*$`)
)

// markedName returns a name for a remembered file that is not yet a key of files.
func markedName(name string, files map[string][]byte) string {
	if _, isTaken := files[name+mark]; isTaken {
		return fmt.Sprintf("%s (remembered %d)", name, len(files))
	}
	return name + mark
}

// storedName returns the name under which a file of the options is remembered.
func storedName(name string) string {
	if info, err := os.Stat(name); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return pipeName
	}
	return anyMark().ReplaceAllString(name, "")
}

// baseName returns the name of a remembered file without its folder.
func baseName(name string) string {
	if anyPipe().MatchString(name) {
		return pipeName
	}
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}

func baseNames(files []File) (names []string) {
	for _, f := range files {
		names = append(names, baseName(f.Name))
	}
	return names
}
