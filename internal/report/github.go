package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/postrender"
)

var githubCommands = map[postrender.Severity]string{postrender.Error: "error", postrender.Warning: "warning", postrender.Info: "notice"}

// GitHub is the report as workflow commands, which GitHub Actions shows as annotations.
func (r Run) GitHub() []byte {
	escapes := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	message, property := strings.NewReplacer(escapes...), strings.NewReplacer(append(escapes, ":", "%3A", ",", "%2C")...)
	var b bytes.Buffer
	for _, f := range r.Findings {
		file, line := fileAndLine(f)
		fmt.Fprintf(&b, "::%s file=%s,", githubCommands[r.severity(f)], Printable(property.Replace(file)))
		if line > 0 {
			fmt.Fprintf(&b, "line=%d,", line)
		}
		fmt.Fprintf(&b, "title=hpafix %s::%s\n", f.Rule, Printable(message.Replace(r.annotation(f))))
	}
	return b.Bytes()
}
