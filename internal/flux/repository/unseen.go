package repository

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A blindSpot is a kind of thing that Flux sees and hpafix cannot.
type blindSpot struct{ singular, plural, consequence string }

var (
	unseenFolder      = blindSpot{"Kustomization from elsewhere", "Kustomizations from elsewhere", "not followed"}
	unseenBase        = blindSpot{"remote base", "remote bases", "not fetched"}
	unseenResourceSet = blindSpot{"ResourceSet", "ResourceSets", "not expanded"}
	unseenInChart     = blindSpot{"Flux object inside a chart", "Flux objects inside charts", "not followed"}
	unseenSkipped     = blindSpot{"release with hpafix/skip", "releases with hpafix/skip", "left out"}

	unseenVariableSource = blindSpot{"source of variables", "sources of variables", "not in the repository"}
	unseenVariable       = blindSpot{"unknown variable", "unknown variables", "given a default or a placeholder"}
	unseenUnset          = blindSpot{
		"variable that nothing sets", "variables that nothing sets", "which kustomize-controller 1.9 refuses",
	}

	unseenValues = blindSpot{
		"missing source of values", "missing sources of values", "rendered without, or with a placeholder",
	}
	unseenSOPS      = blindSpot{"source of values under SOPS", "sources of values under SOPS", "rendered without"}
	unseenPreserved = blindSpot{
		"release with preserveValues", "releases with preserveValues", "rendered without its last values",
	}
)

// Unseen is the set of things that Flux sees and hpafix cannot. It is safe for concurrent use, and the zero value is
// empty.
type Unseen struct{ things sync.Map }

type unseenThing struct {
	kind blindSpot
	name string
}

func (u *Unseen) add(kind blindSpot, name string) { u.things.Store(unseenThing{kind, name}, true) }

// DescribeUnseen describes what could not be seen in the builds. For each kind of thing, it returns a line with their
// names, and a count such as "2 remote bases" for a summary.
func DescribeUnseen(builds ...*Build) (lines, counts []string) {
	for _, kind := range []blindSpot{
		unseenFolder, unseenBase, unseenResourceSet, unseenVariableSource, unseenVariable, unseenValues, unseenSOPS,
		unseenUnset, unseenPreserved, unseenInChart, unseenSkipped,
	} {
		names := map[string]bool{}
		for _, b := range builds {
			for key := range b.Unseen.things.Range {
				if thing := key.(unseenThing); thing.kind == kind {
					names[thing.name] = true
				}
			}
		}
		count := fmt.Sprintf("%d %s", len(names), kind.plural)
		switch len(names) {
		case 0:
			continue
		case 1:
			count = "1 " + kind.singular
		}
		counts = append(counts, count)
		lines = append(lines,
			fmt.Sprintf("%s, %s: %s.", count, kind.consequence, strings.Join(slices.Sorted(maps.Keys(names)), "; ")))
	}
	return lines, counts
}
