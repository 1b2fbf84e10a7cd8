package fixes

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// show formats a value for a message. For a map or a list it gives only the kind, never the contents.
func show(v manifest.Value) string {
	switch kind := v.Kind(); kind {
	case manifest.String:
		return fmt.Sprintf("%q", v.Str())
	case manifest.Number, manifest.Bool:
		return v.Text()
	default:
		return string(kind)
	}
}

// enumerate writes "a, b and c", and counts what is past the first few.
func enumerate[T any](items []T) finding.Text { return enumerateSome(items, len(items)) }

const mostEnumerated = 5

// enumerateSome is enumerate for a caller that has only the first of many items.
func enumerateSome[T any](first []T, total int) finding.Text {
	first = first[:min(len(first), mostEnumerated)]
	switch last := len(first) - 1; {
	case last < 0:
		return finding.Text{}
	case total > len(first):
		return finding.Textf("%v and %d more", commaSeparated(first), total-len(first))
	case last > 0:
		return finding.Textf("%v and %v", commaSeparated(first[:last]), first[last])
	}
	return commaSeparated(first)
}

func commaSeparated[T any](items []T) finding.Text {
	if len(items) == 1 {
		return finding.Textf("%v", items[0])
	}
	return finding.Textf("%v, %v", items[0], commaSeparated(items[1:]))
}

// containersNamed writes "container a" or "containers a and b".
func containersNamed(containers []scaling.Container) finding.Text {
	var names []string
	for _, c := range containers {
		names = append(names, c.Name)
	}
	if len(names) == 1 {
		return finding.Textf("container %s", names[0])
	}
	return finding.Textf("containers %s", enumerate(names))
}

// A cluster is the version that rules check by. In a message it says when that is a guess.
type cluster struct{ scaling.Version }

func (s Settings) cluster() cluster { return cluster{s.Version} }

func (c cluster) For(host finding.Host) string {
	if c.Assumed {
		return fmt.Sprintf("%s (assumed; see %s)", c.Version, finding.KubeVersion.For(host))
	}
	return c.String()
}

// alternatives writes "a or b".
func alternatives[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), mostEnumerated)] {
		words = append(words, word(item))
	}
	return strings.Join(words, " or ")
}
