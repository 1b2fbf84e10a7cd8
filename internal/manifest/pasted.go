package manifest

import (
	"bytes"
	"errors"
	"regexp"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file recognises output of other programs that users mistake for manifests.

// checkNotHelmsReport refuses what `helm install --dry-run` prints. Its headings
// and notes would become keys of the objects before them.
func checkNotHelmsReport(text []byte) error {
	const header = 4 << 10
	lead, _ := cutDocument(text[:min(len(text), header)])
	for _, heading := range []string{"\nREVISION: ", "\nSTATUS: ", "NAME: "} {
		if !bytes.Contains(lead, []byte(heading)) {
			return nil
		}
	}
	return errors.New("this is Helm's report on a release, as `helm install --dry-run` prints it with its notes; " +
		"use `helm template` or `helm get manifest`")
}

// checkOneObject refuses two objects with no marker between them, of which only
// the last would be seen. A chart's document passes, since Helm too installs only the last.
func (d *document) checkOneObject(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode {
		return nil
	}
	stated := map[string]int{}
	for i := 0; i < len(root.Content); i += 2 {
		key := root.Content[i]
		if key.Value == "kind" || resolve(root.Content[i+1]).Kind != yaml.ScalarNode {
			stated[key.Value]++
		}
		if stated["kind"] < 2 {
			continue
		}
		isSecondObject := stated["metadata"] > 1 || stated["items"] > 1
		if isSecondObject && d.source() == "" {
			return d.errorAt(key.Line,
				errors.New("a second object in one document, as when two outputs of `kubectl get` are joined; "+
					"put a line --- between them"))
		}
	}
	return nil
}

// isLogLine reports whether line looks like a message that Helm or kubectl writes to standard error.
func isLogLine(line string) bool {
	return regexp.MustCompile(`^(WARNING: |Warning: |Error: |\w+\.go:\d+: |level=\w+ |[EIW]\d{4} )`).MatchString(line)
}
