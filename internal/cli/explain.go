package cli

import (
	"bytes"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/report"
)

func explainCommand(in *invocation, _ *pflag.FlagSet) func() error {
	return func() error {
		if len(in.args) == 0 {
			return in.write(report.ListRules(in.style()))
		}
		names := fixes.RuleNames()
		var pages [][]byte
		if rules := fixes.ForReason(strings.Join(in.args, " ")); rules != nil {
			for _, rule := range rules {
				pages = append(pages, report.Explain(rule, in.style()))
			}
			pages = append(pages, []byte("`hpafix doctor` says which cause it is in your cluster.\n"))
			return in.write(bytes.Join(pages, []byte("\n")))
		}
		for _, name := range in.args {
			i := slices.Index(names, name)
			if i < 0 {
				return manifest.Unknown("rule", name, names)
			}
			pages = append(pages, report.Explain(fixes.All()[i], in.style()))
		}
		return in.write(bytes.Join(pages, []byte("\n")))
	}
}
