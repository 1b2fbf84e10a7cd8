package helm

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Buffer reads the values that can be read only once, from standard input and
// from pipes such as <(...), so that Helm can be run with them more than once.
// Helm would take a pipe that is empty the second time for no values at all.
func (l CommandLine) Buffer(stdin io.Reader) (CommandLine, error) {
	l.words = slices.Clone(l.words)
	for i, w := range l.words {
		if w.flag != "values" && w.flag != "set-file" {
			continue
		}
		files := strings.Split(w.value, ",")
		for j, file := range files {
			key := ""
			if w.flag == "set-file" {
				key = file[:strings.Index(file, "=")+1]
			}
			name, err := l.bufferFile(file[len(key):], stdin, key != "")
			if err != nil {
				return l, err
			}
			files[j] = key + name
		}
		l.words[i].value = strings.Join(files, ",")
	}
	return l, nil
}

// bufferFile keeps the content of a file that can be read only once. It returns the name under which Helm is to read
// the file. hasKey is set for the KEY=FILE of --set-file.
func (l *CommandLine) bufferFile(name string, stdin io.Reader, hasKey bool) (_ string, err error) {
	var content []byte
	switch {
	case name == "-" && !hasKey:
		if l.stdin == nil {
			l.stdin, err = manifest.ReadAll("standard input", stdin, 0)
		}
		return name, err
	case name == "-":
		content, err = manifest.ReadAll("standard input", stdin, 0)
	case isReadableOnce(name):
		content, err = new(manifest.Reader).ReadFile(name)
	default:
		return name, nil
	}
	return l.addPipe(content), err
}

// isReadableOnce reports whether a path names a pipe, a device or standard input.
func isReadableOnce(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	isOnDisk := info.Mode().IsRegular() || info.IsDir()
	return !isOnDisk || name == "/dev/stdin"
}

// addPipe returns the path at which Helm can read the content.
func (l *CommandLine) addPipe(content []byte) (name string) {
	l.pipes = append(slices.Clip(l.pipes), content)
	return fmt.Sprint("/dev/fd/", 2+len(l.pipes))
}

// WithValues adds a values file that wins over the others, and never touches the disk.
func (l CommandLine) WithValues(values []byte) CommandLine {
	// Windows passes a child process no pipes but the standard streams.
	if runtime.GOOS == "windows" && l.stdin == nil {
		l.stdin = values
		return l.Adding("values", "-")
	}
	name := l.addPipe(values)
	return l.Adding("values", name)
}

// Call returns a run of the command.
func (l CommandLine) Call() Call {
	call := Call{Args: l.Args(), Pipes: l.pipes}
	if l.stdin != nil {
		call.Stdin = bytes.NewReader(l.stdin)
	}
	return call
}
