package glob

import (
	"path"
	"slices"
	"testing"
)

func TestSetAgreesWithTryingEachPattern(t *testing.T) {
	patterns := []string{"*", "web", "web-*", "*-api", "*b-a*", "w?b-api", "[vw]eb", `we\b`, "web-[a-z]*", "", "a*a"}
	var set Set
	for _, pattern := range patterns {
		set.Add(pattern)
	}
	for _, name := range []string{"", "web", "web-api", "veb", "api", "aaa", "web-web-", "web/api"} {
		var want []int
		for i, pattern := range patterns {
			if matches, _ := path.Match(pattern, name); matches {
				want = append(want, i)
			}
		}
		if got := set.Matching(name); !slices.Equal(got, want) {
			t.Errorf("%q matches %v, want %v", name, got, want)
		}
	}
}
