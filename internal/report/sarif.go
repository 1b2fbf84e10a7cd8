package report

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/finding"
)

// The parts of SARIF 2.1.0 that hpafix writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = map[finding.Severity]string{finding.Error: "error", finding.Warning: "warning", finding.Info: "note"}

// SARIF is the report for code scanning.
func (r Run) SARIF() ([]byte, error) {
	run := sarifRun{Invocations: []sarifInvocation{{Successful: r.Err == nil}}, Results: []sarifResult{}}
	if r.Err != nil {
		run.Invocations[0].Notifications = []sarifResult{{Level: "error", Message: sarifMessage(r.Err.Error())}}
	}
	run.Tool.Driver = sarifDriver{Name: "hpafix", Version: r.Version}
	for _, rule := range fixes.All() {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{
			ID:    rule.Name,
			Short: sarifText{rule.Summary},
			Full:  sarifText{rule.Cause},
			Help:  sarifText{string(Explain(rule, Style{}))},
		})
	}
	for _, f := range finding.OfThisRelease(r.Findings) {
		result := sarifResult{RuleID: f.Rule, Level: sarifLevels[r.Severity(f)], Message: sarifMessage(r.Annotation(f))}
		// GitHub refuses the whole report if one result has no location, but it accepts a location that is not a
		// file of the repository.
		file, line := r.fileAndLine(f)
		file = cmp.Or(file, f.At.Object().Source(),
			path.Join(f.ObjectID().Namespace, f.ObjectID().Kind, f.ObjectID().Name), "input")
		var location sarifLocation
		location.Physical.Artifact.URI = fileURI(file)
		location.Physical.Region.StartLine = max(line, 1)
		result.Locations = []sarifLocation{location}
		run.Results = append(run.Results, result)
	}
	return IndentedJSON(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifMessage keeps text from reading as SARIF's placeholders and links.
func sarifMessage(text string) sarifText {
	if strings.Contains(text, "](") {
		text = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)
	}
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}").Replace(text)}
}

func fileURI(file string) string {
	uri := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
		uri.Path = "/" + strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
