package flux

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
	unseenVariable  = blindSpot{"unknown variable", "unknown variables", "given a default or a stand-in"}
	unseenValues    = blindSpot{
		"missing source of values", "missing sources of values", "rendered without, or with a stand-in",
	}
	unseenSOPS = blindSpot{"source of values under SOPS", "sources of values under SOPS", "not decrypted"}
)

// Unseen collects what cannot be seen, each once. It is safe for concurrent use, and the zero value is empty.
type Unseen struct {
	lock  sync.Mutex
	names map[blindSpot]map[string]bool
}

func (u *Unseen) add(kind blindSpot, name string) {
	u.lock.Lock()
	defer u.lock.Unlock()
	if u.names == nil {
		u.names = map[blindSpot]map[string]bool{}
	}
	if u.names[kind] == nil {
		u.names[kind] = map[string]bool{}
	}
	u.names[kind][name] = true
}

// DescribeUnseen returns a line that names those of each kind in some builds, and a count of each for a summary.
func DescribeUnseen(builds ...*Build) (lines, counts []string) {
	for _, kind := range []blindSpot{
		unseenFolder, unseenBase, unseenSet, unseenVariables, unseenVariable, unseenValues, unseenSOPS,
	} {
		names := map[string]bool{}
		for _, b := range builds {
			maps.Copy(names, b.Unseen.names[kind])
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
