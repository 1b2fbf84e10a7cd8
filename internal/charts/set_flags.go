package charts

import (
	"slices"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hpafix/hpafix/internal/compare"
	"github.com/hpafix/hpafix/internal/manifest"
)

const losesToFlag = "would have no effect, since your --set wins over any values file"

// keysOfFlags returns the keys that the command line sets. Helm has already refused a flag that does not parse.
func (c *Chart) keysOfFlags() []manifest.Path {
	set := values{}
	for _, text := range slices.Concat(
		c.Command.Values("set"), c.Command.Values("set-string"), c.Command.Values("set-file"),
	) {
		_ = strvals.ParseInto(text, set)
	}
	for _, text := range c.Command.Values("set-json") {
		_ = strvals.ParseJSON(text, set)
	}
	for _, text := range c.Command.Values("set-literal") {
		_ = strvals.ParseLiteralInto(text, set)
	}
	return slices.DeleteFunc(set.paths(), func(path manifest.Path) bool {
		_, isMap := set.at(path).(map[string]any)
		return isMap
	})
}

func (s *search) isSetByFlag(path manifest.Path) bool {
	return slices.ContainsFunc(s.setByFlags, path.Within)
}

// amountsSetByFlags finds the keys that no marker gets through, since a flag gives the amount that is rendered.
func (s *search) amountsSetByFlags() (rejected []rejection) {
	for _, f := range s.keys.unfed(s.keys.sought) {
		for _, path := range s.setByFlags {
			isAmount := slices.Equal(path[max(len(path)-2, 0):], f.Amount())
			if isAmount && s.before.At(f).IsSet() {
				p := proposal{change: change{{path: path}}, aims: []compare.Field{f}}
				rejected = append(rejected, rejection{p, losesToFlag})
			}
		}
	}
	return rejected
}
