package charts

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

// keysOfFlags returns the keys that the command line sets. Helm has already refused a flag that does not parse.
func (c *Chart) keysOfFlags() (paths []manifest.Path) {
	set := values{}
	for _, text := range slices.Concat(c.Command.Values("set"), c.Command.Values("set-string")) {
		_ = strvals.ParseInto(text, set)
	}
	for _, path := range set.paths() {
		if _, isMap := set.at(path).(map[string]any); !isMap {
			paths = append(paths, path)
		}
	}
	// A map in --set-json replaces that of a values file whole.
	for _, text := range c.Command.Values("set-json") {
		name, _, _ := strings.Cut(text, "=")
		paths = append(paths, strings.Split(name, "."))
	}
	return paths
}

// flagOver returns the key of a flag that sets a field's value, and that value as the template names it. Both are
// nil if there is no such flag. Only the likeliest value counts, since one template may serve several workloads.
func (k *keyFinder) flagOver(f compare.Field) (flag, value manifest.Path) {
	o := k.before[f.Object]
	if o == nil {
		return nil, nil
	}
	uses := slices.DeleteFunc(usesIn(k.readings, o.Source()), func(u guarded[use]) bool {
		return !slices.Contains(f.Steps(), u.it.key)
	})
	if len(uses) == 0 {
		return nil, nil
	}
	sortByKinship(uses, o)
	likeliest := uses[0].it
	path := child(likeliest.path, f.Steps()[slices.Index(f.Steps(), likeliest.key)+1:]...)
	for _, flag := range k.keysOfFlags() {
		if path.Within(flag) {
			return flag, likeliest.path
		}
	}
	return nil, nil
}
