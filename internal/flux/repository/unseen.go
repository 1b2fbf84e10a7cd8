package repository

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A blindSpot is a kind of thing that Flux sees and hpafix cannot.
type blindSpot struct{ one, many, consequence string }

var (
	unseenFolder    = blindSpot{"Kustomization from elsewhere", "Kustomizations from elsewhere", "not followed"}
	unseenBase      = blindSpot{"remote base", "remote bases", "not fetched"}
	unseenSet       = blindSpot{"ResourceSet", "ResourceSets", "not expanded"}
	unseenVariables = blindSpot{"source of variables", "sources of variables", "not in the repository"}
	unseenVariable  = blindSpot{"unknown variable", "unknown variables", "given a default or a placeholder"}
	unseenValues    = blindSpot{
		"missing source of values", "missing sources of values", "rendered without, or with a placeholder",
	}
	unseenUnset = blindSpot{
		"variable that nothing sets", "variables that nothing sets",
		"which kustomize-controller 1.9 refuses",
	}
	unseenPreserved = blindSpot{
		"release with preserveValues", "releases with preserveValues", "rendered without its last values",
	}
	unseenSkipped = blindSpot{"release with hpafix/skip", "releases with hpafix/skip", "left out"}
	unseenInner   = blindSpot{"Flux object inside a chart", "Flux objects inside charts", "not followed"}
	unseenSOPS    = blindSpot{"source of values under SOPS", "sources of values under SOPS", "rendered without"}
)

// Unseen collects what cannot be seen, each once. It is safe for concurrent use, and the zero value is empty.
type Unseen struct{ things sync.Map }

type unseenThing struct {
	kind blindSpot
	name string
}

func (u *Unseen) add(kind blindSpot, name string) { u.things.Store(unseenThing{kind, name}, true) }

// DescribeUnseen returns a line that names those of each kind in some builds, and a count of each for a summary.
func DescribeUnseen(builds ...*Build) (lines, counts []string) {
	for _, kind := range []blindSpot{
		unseenFolder, unseenBase, unseenSet, unseenVariables, unseenVariable, unseenValues, unseenSOPS,
		unseenUnset, unseenPreserved, unseenInner, unseenSkipped,
	} {
		names := map[string]bool{}
		for _, b := range builds {
			for key := range b.Unseen.things.Range {
				if thing := key.(unseenThing); thing.kind == kind {
					names[thing.name] = true
				}
			}
		}
		count := fmt.Sprintf("%d %s", len(names), kind.many)
		switch len(names) {
		case 0:
			continue
		case 1:
			count = "1 " + kind.one
		}
		counts = append(counts, count)
		lines = append(lines,
			fmt.Sprintf("%s, %s: %s.", count, kind.consequence, strings.Join(slices.Sorted(maps.Keys(names)), "; ")))
	}
	return lines, counts
}
