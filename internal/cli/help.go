package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

func versionCommand(in *invocation, _ *pflag.FlagSet) func() error {
	return func() error { return in.write([]byte("hpafix " + in.version + "\n")) }
}

func (in *invocation) help(c command) error {
	var b strings.Builder
	shown := []command{c}
	if c.name == "" {
		b.WriteString("hpafix makes a Helm chart's autoscalers work, without forking the chart.\n\n" +
			"  helm hpafix upgrade --install RELEASE CHART\n" +
			"  helm template RELEASE CHART | hpafix check\n\n")
		shown = commands()
	}
	b.WriteString("Usage:\n")
	for _, c := range shown {
		fmt.Fprintf(&b, "  %-39s%s\n", c.title()+" "+c.arguments, c.summary)
	}
	if flags := c.flags(); flags.HasFlags() {
		b.WriteString("\nFlags:\n" + strings.ReplaceAll(flags.FlagUsagesWrapped(in.style().Width), "[=true|false]",
			"             "))
	}
	b.WriteString("\nExit status: 0 done, 1 findings at or above --fail-on, 2 bad usage or input, or a failure.\n")
	return in.write([]byte(b.String()))
}
