package remembered

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hpafix/hpafix/internal/lazy"
)

// rememberedSuffix follows the name of a remembered file. It shows in messages, and keeps the file apart from a new one
// of the same name.
const rememberedSuffix = " (remembered)"

// pipeName stands for the name of every pipe, since a shell numbers them as it likes.
const pipeName = "piped.yaml"

var (
	suffixPattern = lazy.Regexp(` \(remembered( \d+)?\)$`)
	// pipePattern allows a trailing #NUMBER, which earlier versions of hpafix added to the second file of one name.
	pipePattern = lazy.Regexp(`^(/dev/stdin|/dev/fd/\d+|/proc/[^/]+/fd/\d+)(#\d+)*$`)
)

// suffixedName returns a name for a remembered file that is not yet a key of files.
func suffixedName(name string, files map[string][]byte) string {
	if _, isTaken := files[name+rememberedSuffix]; isTaken {
		return fmt.Sprintf("%s (remembered %d)", name, len(files))
	}
	return name + rememberedSuffix
}

// storedName returns the name under which a file of the options is remembered.
func storedName(name string) string {
	if info, err := os.Stat(name); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		return pipeName
	}
	return suffixPattern().ReplaceAllString(name, "")
}

// baseName returns the name of a remembered file without its folder.
func baseName(name string) string {
	if pipePattern().MatchString(name) {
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
