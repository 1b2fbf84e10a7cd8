package engine

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A File is a stream of YAML or JSON documents. Its name is used in messages.
type File struct {
	Name    string
	Content []byte
}

// An Input is one release, parsed. The zero value is empty.
type Input struct {
	Streams []*manifest.Stream
	reader  manifest.Reader
}

// Read parses files that together are one release.
func Read(files ...File) (*Input, error) {
	in := &Input{}
	for _, file := range files {
		if err := in.Add(file); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// ReadRelease parses one file as a release, to be looked at and not repaired.
func ReadRelease(file File, namespace string) (*scaling.Release, error) {
	in, err := Read(file)
	if err != nil {
		return nil, err
	}
	return scaling.NewRelease(in.objects(), nil, namespace), nil
}

// Add parses one more file.
func (in *Input) Add(file File) error {
	stream, err := in.reader.Read(file.Name, file.Content, scaling.IsRelevantKind)
	if err == nil {
		in.Streams = append(in.Streams, stream)
	}
	return err
}

// IsBlank reports whether the input holds nothing but white space.
func (in *Input) IsBlank() bool {
	return !slices.ContainsFunc(in.Streams, func(s *manifest.Stream) bool { return len(bytes.TrimSpace(s.Text)) > 0 })
}

func (in *Input) objects() []*manifest.Object {
	var objects []*manifest.Object
	for _, stream := range in.Streams {
		objects = append(objects, stream.Objects...)
	}
	return objects
}

// ExpectObject returns an error unless the input holds a Kubernetes object, of any kind.
func (in *Input) ExpectObject() error {
	switch {
	case in.IsBlank():
		return errors.New("the input is empty; did the command before this one fail?")
	case !slices.ContainsFunc(in.Streams, (*manifest.Stream).HasObject):
		return errors.New("the input holds no Kubernetes object; did the command before this one fail?")
	}
	return nil
}

// AddIfManifest is Add for a file that may belong to another tool. It ignores a file that
// holds no object, and a broken file that does not contain the word "kind".
func (in *Input) AddIfManifest(file File) error {
	if err := in.Add(file); err != nil {
		if mentionsKind(file.Content) {
			return err
		}
		return nil
	}
	if last := len(in.Streams) - 1; !in.Streams[last].HasObject() {
		in.Streams = in.Streams[:last]
	}
	return nil
}

func mentionsKind(content []byte) bool {
	// Without its NULs, UTF-16 reads as ASCII.
	return bytes.Contains(bytes.ReplaceAll(content, []byte{0}, nil), []byte("kind"))
}

// Joined returns the input as one file, as it was read.
func (in *Input) Joined() File {
	var texts [][]byte
	var names []string
	for _, stream := range in.Streams {
		texts = append(texts, stream.Text)
		names = append(names, stream.Name)
	}
	return File{strings.Join(names, "+"), manifest.JoinTexts(texts...)}
}
