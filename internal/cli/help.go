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
	if c.verb == "template" {
		// These commands take the flags of upgrade, so that one command line serves for all, but they adopt nothing.
		flags.Lookup("yes").Hidden = true
		flags.Lookup("backup").Hidden = true
	}
	b.WriteString(describeFlags(flags, width))
	if c.verb != "" {
		b.WriteString("\nAll other flags go to `helm " + c.verb + "`.\n")
	}
	if flags.Lookup("fail-on") != nil {
		b.WriteString("\nExit status: 0 done, 1 findings at or above --fail-on, 2 any other failure.\n")
	}
	return in.write([]byte(b.String()))
}

// describeFlags lists a command's flags. The connection flags have a section of their own, under kubectl's names.
func describeFlags(flags *pflag.FlagSet, width int) string {
	own := newFlagSet()
	connection := newFlagSet()
	var helmNames []string
	flags.VisitAll(func(flag *pflag.Flag) {
		switch kubectlName(flag) {
		case "":
			own.AddFlag(flag)
		case flag.Name:
			connection.AddFlag(flag)
		default:
			helmNames = append(helmNames, "--"+flag.Name)
		}
	})
	text := flagSection("Flags", own, width) + flagSection("Connection flags, as in kubectl", connection, width)
	if len(helmNames) > 0 {
		text += "\n" + report.Paragraph("", "Helm's names work too: "+strings.Join(helmNames, ", ")+".", width)
	}
	return text
}

func flagSection(title string, flags *pflag.FlagSet, width int) string {
	if !flags.HasFlags() {
		return ""
	}
	// Blanks take the place of pflag's hint for a boolean, so that the columns stay aligned.
	const hint = "[=true|false]"
	usages := strings.ReplaceAll(flags.FlagUsagesWrapped(width), hint, strings.Repeat(" ", len(hint)))
	return "\n" + title + ":\n" + usages
}
