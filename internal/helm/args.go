package helm

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/manifest"
)

// textFlags are Helm's flags whose value may itself look like a flag. Its other
// flags need not be known: they pass through, whatever Helm adds to them.
var textFlags = []string{
	"--description", "--name-template", "--password", "--username", "--post-renderer-args",
	"--set", "--set-string", "--set-json", "--set-literal", "--set-file", "--values", "-f",
}

// Separate takes the flags that own declares out of a command line, with their values.
func Separate(args []string, own *pflag.FlagSet) (ours, helms []string) {
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		flag := own.Lookup(strings.TrimPrefix(name, "--"))
		if len(name) == 2 && name[0] == '-' && name[1] != '-' {
			flag = own.ShorthandLookup(name[1:])
		}
		switch isOurs := flag != nil && strings.HasPrefix(name, "-"); {
		case args[i] == "--":
			return ours, append(helms, args[i:]...)
		case isOurs && (hasValue || flag.NoOptDefVal != ""):
			ours = append(ours, args[i])
		case isOurs:
			ours, i = append(ours, args[i:min(i+2, len(args))]...), i+1
		case slices.Contains(textFlags, args[i]):
			helms, i = append(helms, args[i:min(i+2, len(args))]...), i+1
		default:
			helms = append(helms, args[i])
		}
	}
	return ours, helms
}

// Observe sets the flags that f declares from Helm's command line, and passes over all others.
func Observe(args []string, f *pflag.FlagSet) {
	for _, name := range textFlags[:len(textFlags)-2] {
		f.StringArray(name[2:], nil, "")
	}
	f.StringArrayP("values", "f", nil, "")
	f.ParseErrorsAllowlist.UnknownFlags = true
	_ = f.Parse(args) // Helm says what is wrong with them
}

// Buffer reads the values that can be read only once, from standard input and
// from pipes such as <(...), so that Helm can be run with them more than once.
// Helm would take a pipe that is empty the second time for no values at all.
func Buffer(args []string, stdin io.Reader) (Buffered, error) {
	b := Buffered{args: slices.Clone(args)}
	// -f may follow other short flags, as in -if, and its value may touch it.
	flag := regexp.MustCompile(`^(--values|--set-file)(?:=|$)|^-[ig]*f=?`)
	for i := 0; i < len(b.args) && b.args[i] != "--"; i++ {
		lead := flag.FindString(b.args[i])
		keyed := strings.HasPrefix(lead, "--set-file")
		switch {
		case lead == "" && slices.Contains(textFlags, b.args[i]):
			i++
			continue
		case lead == "":
			continue
		case lead == b.args[i] && i+1 < len(b.args):
			lead, i = "", i+1
		}
		files := strings.Split(b.args[i][len(lead):], ",")
		for j, file := range files {
			key := ""
			if keyed {
				key = file[:strings.Index(file, "=")+1]
			}
			replaced, err := b.add(file[len(key):], stdin, keyed)
			if err != nil {
				return b, err
			}
			files[j] = key + replaced
		}
		b.args[i] = lead + strings.Join(files, ",")
	}
	return b, nil
}

// Buffered is a command line that can be run any number of times.
type Buffered struct {
	args  []string
	stdin []byte // nil unless the values are read there
	pipes [][]byte
}

// add returns the name under which Helm is to read a file.
func (b *Buffered) add(name string, stdin io.Reader, keyed bool) (_ string, err error) {
	var content []byte
	switch info, statErr := os.Stat(name); {
	case name == "-" && !keyed:
		if b.stdin == nil {
			b.stdin, err = manifest.ReadAll("standard input", stdin, 0)
		}
		return name, err
	case name == "-":
		content, err = manifest.ReadAll("standard input", stdin, 0)
	case statErr == nil && (!info.Mode().IsRegular() && !info.IsDir() || name == "/dev/stdin"):
		content, err = new(manifest.Reader).ReadFile(name)
	default:
		return name, nil
	}
	b.pipes = append(b.pipes, content)
	return fmt.Sprint("/dev/fd/", 2+len(b.pipes)), err
}

// Call returns the command line with more flags, which win over its own.
func (b Buffered) Call(flags ...string) Call {
	return Call{Args: withFlags(b.args, flags...), Stdin: bytes.NewReader(b.stdin), Pipes: b.pipes}
}

// Pin returns a command line that always gets this version of the chart, where
// a range could resolve to another the next time.
func (b Buffered) Pin(version string) Buffered {
	// An OCI reference with a tag or a digest has pinned itself, and a tag need not be the version.
	if !slices.ContainsFunc(b.args, regexp.MustCompile(`^oci://.*/[^/]*[:@][^/]*$`).MatchString) {
		b.args = withFlags(b.args, "--version", version)
	}
	return b
}

// Named returns a command line that installs under this name, and generates none.
func (b Buffered) Named(release string) Buffered {
	b.args = withFlags(slices.Insert(slices.Clone(b.args), 1, release), "--generate-name=false", "--name-template=")
	return b
}

// WithValues returns a command line that also reads these values.
func (b Buffered) WithValues(values []byte) Buffered {
	if b.stdin == nil {
		b.args = withFlags(b.args, "--values", "-")
	}
	b.stdin = values
	return b
}
