package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/report"
)

func versionCommand(in *invocation, _ *pflag.FlagSet) func() error {
	return func() error { return in.write([]byte("hpafix " + in.version + "\n")) }
}

func (in *invocation) help(c command) error {
	var b strings.Builder
	width := in.style().Width
	b.WriteString(report.Paragraph("", c.summary+".", width))
	fmt.Fprintf(&b, "\nUsage:\n  %s\n\nExample:\n  %s\n", strings.TrimSpace(c.title()+" "+c.arguments), c.example)
	if c.name == "" {
		var job string
		for _, other := range commands()[1:] {
			if other.job != job {
				job = other.job
				b.WriteString("\n" + job + ":\n")
			}
			b.WriteString(report.Paragraph(fmt.Sprintf("  %-14s", other.name), other.summary, width))
		}
	}
	flags := c.flags()
	if c.verb == "template" { // it takes the flags of upgrade, so that one set serves both, but adopts nothing
		flags.Lookup("yes").Hidden, flags.Lookup("backup").Hidden = true, true
	}
	if flags.HasFlags() {
		b.WriteString("\nFlags:\n" +
			strings.ReplaceAll(flags.FlagUsagesWrapped(width), "[=true|false]", "             "))
	}
	if c.verb != "" {
		b.WriteString("\nAll other flags go to `helm " + c.verb + "`.\n")
	}
	if flags.Lookup("fail-on") != nil {
		b.WriteString("\nExit status: 0 done, 1 findings at or above --fail-on, 2 any other failure.\n")
	}
	return in.write([]byte(b.String()))
}
