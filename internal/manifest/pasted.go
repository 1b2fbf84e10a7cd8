package manifest

import (
	"bytes"
	"errors"
	"regexp"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file knows the output of other programs that passes for manifests and is not.

// checkNotHelmsReport refuses what `helm install --dry-run` prints. Its headings
// and notes would become keys of the objects before them.
func checkNotHelmsReport(text []byte) error {
	const header = 4 << 10
	lead, _ := cutDocument(text[:min(len(text), header)])
	if bytes.Contains(lead, []byte("\nREVISION: ")) && bytes.Contains(lead, []byte("\nSTATUS: ")) &&
		bytes.Contains(lead, []byte("NAME: ")) {
		return errors.New("this is Helm's report on a release, as `helm install --dry-run` prints it with its notes; " +
			"use `helm template` or `helm get manifest`")
	}
	return nil
}

// checkOneObject refuses two objects with no marker between them, of which only
// the last would be seen. From a chart they pass, since Helm installs just that.
func (d *document) checkOneObject(root *yaml.Node) error {
	stated := map[string]int{}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		key := root.Content[i]
		if key.Value == "kind" || resolve(root.Content[i+1]).Kind != yaml.ScalarNode {
			stated[key.Value]++
		}
		if stated["kind"] > 1 && (stated["metadata"] > 1 || stated["items"] > 1) && d.source() == "" {
			return d.errorAt(key.Line,
				errors.New("a second object in one document, as when two outputs of `kubectl get` are joined; "+
					"put a line --- between them"))
		}
	}
	return nil
}

func isLogLine(line string) bool {
	return regexp.MustCompile(`^(WARNING: |Warning: |Error: |\w+\.go:\d+: |level=\w+ |[EIW]\d{4} )`).MatchString(line)
}
