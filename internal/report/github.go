package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
)

var githubCommands = map[finding.Severity]string{
	finding.Error: "error", finding.Warning: "warning", finding.Info: "notice",
}

// GitHub is the report as workflow commands, which GitHub Actions shows as annotations.
func (r Run) GitHub() []byte {
	escapes := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	message := strings.NewReplacer(escapes...)
	property := strings.NewReplacer(append(escapes, ":", "%3A", ",", "%2C")...)
	var b bytes.Buffer
	for _, f := range finding.OfThisRelease(r.Findings) {
		file, line := r.fileAndLine(f)
		fmt.Fprintf(&b, "::%s ", githubCommands[r.Severity(f)])
		if file != "" {
			fmt.Fprintf(&b, "file=%s,", Printable(property.Replace(filepath.ToSlash(file))))
		}
		if line > 0 {
			fmt.Fprintf(&b, "line=%d,", line)
		}
		fmt.Fprintf(&b, "title=hpafix %s::%s\n", f.Rule, Printable(message.Replace(r.Annotation(f))))
	}
	return b.Bytes()
}
