package charts

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// keysSetByFlags returns the keys that the command line sets. Helm has already refused a flag that does not parse.
func (c *Chart) keysSetByFlags() (paths []manifest.Path) {
	set := values{}
	for _, text := range slices.Concat(c.Command.Values("set"), c.Command.Values("set-string")) {
		_ = strvals.ParseInto(text, set)
	}
	for _, path := range set.paths() {
		if !set.isMap(path) {
			paths = append(paths, path)
		}
	}
	// A map in --set-json replaces the whole map of a values file.
	for _, text := range c.Command.Values("set-json") {
		name, _, _ := strings.Cut(text, "=")
		paths = append(paths, strings.Split(name, "."))
	}
	return paths
}

// overridingFlag returns the key of the --set flag that sets a field, and the value that the template reads for the
// field. Both are nil if there is no such flag. Only the likeliest value counts, since one template may render several
// workloads.
func (k *keyFinder) overridingFlag(f compare.Field) (flag, value manifest.Path) {
	o := k.before[f.Object]
	if o == nil {
		return nil, nil
	}
	uses := slices.DeleteFunc(usesIn(k.summaries, o.Source()), func(u use) bool {
		return !slices.Contains(f.Steps(), u.key)
	})
	if len(uses) == 0 {
		return nil, nil
	}
	sortByNameMatches(uses, o)
	likeliest := uses[0]
	path := child(likeliest.path, f.Steps()[slices.Index(f.Steps(), likeliest.key)+1:]...)
	for _, flag := range k.keysSetByFlags() {
		if path.Within(flag) {
			return flag, likeliest.path
		}
	}
	return nil, nil
}
