package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// readAdditions reads the files whose objects are to join each release.
func (e *Engine) readAdditions(reader *manifest.Reader, files []string) error {
	for _, file := range files {
		stream, err := reader.Open(file, manifest.AnyKind)
		if err != nil {
			return err
		}
		if len(stream.Objects) == 0 {
			return fmt.Errorf("%s: holds no object to add", file)
		}
		for _, o := range stream.Objects {
			if o.Kind() == "" {
				return o.Root().Errorf("no Kubernetes object, which has a kind")
			}
		}
		e.additions = append(e.additions, stream)
	}
	return nil
}

// add joins the additions to the input, less the objects that it has already.
func (e *Engine) add(in *Input, namespace string) error {
	for _, addition := range e.additions {
		present, err := namesIn(in, addition, namespace)
		if err != nil {
			return err
		}
		var missing [][]byte
		for _, o := range addition.Objects {
			if !present.has(o, namespace) {
				missing = append(missing, o.Text())
			}
		}
		file := File{addition.Name, addition.Text}
		if len(missing) < len(addition.Objects) {
			file.Content = manifest.JoinTexts(missing...)
		}
		if err := in.Add(file); err != nil {
			return err
		}
	}
	return nil
}

type names struct {
	scaling.Lookup[*manifest.Object]
}

// nameOf gives an autoscaler without a name the one that it will get.
func nameOf(o *manifest.Object, namespace string) (inNamespace, key string) {
	name := cmp.Or(o.Get("metadata", "name").Text(), o.Get("spec", "scaleTargetRef", "name").Text())
	return cmp.Or(o.Get("metadata", "namespace").Text(), namespace), o.Kind() + "/" + name
}

func (n *names) has(o *manifest.Object, namespace string) bool {
	return len(n.Best(nameOf(o, namespace))) > 0
}

// namesIn parses the rest of the input only if the addition has kinds that were passed over.
func namesIn(in *Input, addition *manifest.Stream, namespace string) (*names, error) {
	var present names
	needsAll := slices.ContainsFunc(addition.Objects, func(o *manifest.Object) bool {
		return !scaling.Matters(o.Kind())
	})
	for _, stream := range in.Streams {
		objects := stream.Objects
		if needsAll {
			var err error
			if objects, err = stream.Everything(); err != nil {
				return nil, err
			}
		}
		for _, o := range objects {
			inNamespace, key := nameOf(o, namespace)
			present.Add(inNamespace, key, o)
		}
	}
	return &present, nil
}
