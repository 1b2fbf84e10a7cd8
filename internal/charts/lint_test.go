package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/report"
	. "github.com/hpafix/hpafix/internal/testkit"
)

type lintCase struct {
	// values are added to those with autoscaling off.
	values   string
	workload string
	// scaler is rendered while autoscaling is on.
	scaler string
	more   files
	// want has the parts of the short report.
	want []string
}

func runLint(t *testing.T, cases map[string]lintCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chart := files{
				"values.yaml":             "autoscaling: {enabled: false}\n" + c.values,
				"templates/workload.yaml": c.workload,
				"templates/hpa.yaml":      "{{ if .Values.autoscaling.enabled }}\n" + c.scaler + "{{ end }}",
			}
			for file, text := range c.more {
				chart[file] = text
			}
			result, err := open(t, chart, "").Lint(t.Context())
			Must(t, err)
			run := report.Run{Report: result, Host: finding.Shell, Checking: true}
			requireParts(t, string(run.Text(report.Style{})), c.want)
		})
	}
}

var (
	webHPA  = hpa("web", "maxReplicas: 5")
	counted = deployment("web", "replicas: 3", sized)
	// password stops every variant, before any other guard.
	password = files{"templates/z.yaml": `{{ $_ := required "give a password" .Values.password }}`}
)

func failIf(condition, message string) string {
	return fmt.Sprintf("{{ if %s }}{{ fail %q }}{{ end }}\n", condition, message)
}

func TestLintBlamesNothingOnItsCopy(t *testing.T) {
	quiet := func(parts ...string) []string {
		return append(parts, "!error switch", "!broken", "!warning ",
			"!healthy")
	}
	runLint(t, map[string]lintCase{
		"a required map, behind a password": {
			workload: deployment("web", "", ownResources), values: "resources: {}", more: password,
			scaler: `{{ $_ := required "set it" .Values.resources.requests }}` +
				"{{ $_ := .Values.resources.requests.cpu }}\n" + webHPA,
			want: quiet("must set requests in the value resources", "!not rendered"),
		},
		"a required maximum": {
			workload: web, scaler: hpa("web", "minReplicas: 2", `maxReplicas: {{ required "set it" .Values.most }}`),
			want: quiet("info bounds", "lint has made up a value"),
		},
		"a required list that is written": {
			workload: web, more: password,
			scaler: hpa("web", "maxReplicas: 5", `metrics: {{ required "set it" .Values.list | toJson }}`),
			want:   quiet("lint has made up a value"),
		},
		"a required list that is walked": {
			workload: web, more: password,
			scaler: `{{ range required "set it" .Values.list }}{{ end }}` + "\n" + webHPA,
			want:   quiet("The chart refuses", "1 template was not rendered."),
		},
		"a required value that is 0": {
			workload: web, values: "window: 0\nmost: 0",
			scaler: hpa("web", `maxReplicas: {{ required "set it" .Values.most }}`),
			want:   []string{"maxReplicas is 0"},
		},
		"a break that no guard is about": {
			workload: web, more: password, scaler: "{{ .Values.no.such.map }}\n" + webHPA,
			want: []string{"error switch", "nil pointer"},
		},
		"a missing helper beside a required value": {
			workload: web, scaler: `# {{ required "a licence" .Values.licence }} {{ include "none" . }}` + "\n" +
				webHPA,
			want: []string{"error switch", "no template"},
		},
		"a loop over all values": {
			workload: web, values: "web: {hpa: {enabled: false}}\nserviceAccount: {}",
			more: files{"templates/each.yaml": "{{ range $name, $own := .Values }}{{ if ($own.hpa).enabled }}\n" +
				hpa("{{ $name }}", "maxReplicas: 5") + "{{ end }}{{ end }}"},
			want: []string{"healthy  web", "!serviceAccount"},
		},
		"a required count": {
			workload: deployment("web", `replicas: {{ required "set it" .Values.pods }}`, sized), scaler: webHPA,
			more: password, want: []string{"warning replicas"},
		},
	})
}

func TestLintGivesTheChartsOwnWordsIfNothingRenders(t *testing.T) {
	chart := files{"templates/a.yaml": `{{ range required "list your queues" .Values.queues }}{{ end }}`}
	_, err := open(t, chart, "").Lint(t.Context())
	requireParts(t, fmt.Sprint(err), []string{"needs values", "list your queues", "!iterate"})
}

func TestGuardExcusesOnlyItsOwnSubject(t *testing.T) {
	stays := []string{"warning replicas", "at risk"}
	excused := []string{"info replicas", "not judged"}
	runLint(t, map[string]lintCase{
		"a licence that autoscaling needs": {
			workload: counted, scaler: failIf("not .Values.licence", "autoscaling of replicas needs a licence") +
				webHPA,
			want: stays,
		},
		"a request": {
			workload: counted, scaler: failIf("not .Values.resources", "set resources") + webHPA, want: stays,
		},
		"a licence, beside wrong bounds": {
			workload: web,
			scaler:   failIf("not .Values.licence", "no licence") + hpa("web", "minReplicas: 7", "maxReplicas: 5"),
			want:     []string{"error bounds"},
		},
		"the count, behind a password": {
			workload: deployment("web", "{{ with .Values.pods }}\n  replicas: {{ $.Values.pods }}\n  {{ end }}",
				sized),
			values: "pods: 2", scaler: failIf(".Values.pods", "unset it") + webHPA, more: password, want: excused,
		},
		"the switch itself": {
			workload: counted, scaler: `{{ fail "this has moved" }}` + "\n" + webHPA, want: excused,
		},
		"a helper's verdict on the count": {
			workload: counted,
			scaler:   `{{ with include "verdict" . }}{{ fail . }}{{ end }}` + "\n" + webHPA,
			more:     files{"templates/_verdict.tpl": `{{ define "verdict" }}unset replicaCount{{ end }}`},
			want:     excused,
		},
	})
}

func TestDeadSwitches(t *testing.T) {
	removesCount := func(path, values string) lintCase {
		return lintCase{
			values: values,
			workload: deployment("web",
				"{{ if not (or .Values.autoscaling.enabled .Values."+path+") }}replicas: 3{{ end }}", sized),
			scaler: webHPA,
			want:   []string{"error switch", path + "=true removes replicas", "1 healthy.\n1 switch is broken.\n"},
		}
	}
	const guarded = "{{ if not .Values.autoscaling.enabled }}replicas: 3{{ end }}"
	runLint(t, map[string]lintCase{
		"external": removesCount("externalHPA.enabled", "externalHPA: {enabled: false}"),
		"vertical": removesCount("verticalAutoscaler.enabled", "verticalAutoscaler: {enabled: false}"),
		"skipper":  removesCount("skipper.hpa.enabled", "skipper: {hpa: {enabled: false}}"),
		"beside a licence": {
			workload: deployment("web", guarded, sized), scaler: failIf("not .Values.licence", "no licence"),
			want: []string{"error switch"},
		},
		"that the chart refuses without metrics": {
			workload: deployment("web", guarded, sized), scaler: failIf("not .Values.autoscaling.rules", "give some"),
			want: []string{"!error switch"},
		},
	})
}

func TestShortReportOfLint(t *testing.T) {
	listed := files{}
	var names []string
	for i := range 7 {
		name := fmt.Sprintf("templates/listed%d.yaml", i)
		listed[name] = "{{ range .Values.queues }}\n" + webHPA + "{{ end }}"
		names = append(names, name)
	}
	const inLoop = "{{ range $name, $own := .Values.queues }}\n"
	runLint(t, map[string]lintCase{
		"each template that is not rendered": {
			workload: web, scaler: webHPA, more: listed,
			want: append(names, "1 healthy.\n7 templates were not rendered."),
		},
		"a variant that does not render": {
			workload: web, scaler: webHPA + "{{ .Values.tags.first }}\n", values: "tags: {}",
			more: files{"ci/odd-values.yaml": "{autoscaling: {enabled: true}, tags: 3}"},
			want: []string{"1 healthy.\n1 variant does not render.\n"},
		},
		"the requests of each workload of one template": {
			values:   "queues: {mail: {budget: {}}, print: {budget: {}}}",
			workload: inLoop + deployment("{{ $name }}", "", "{{ toJson $own.budget }}") + "{{ end }}",
			scaler:   inLoop + hpa("{{ $name }}", "maxReplicas: 5") + "{{ end }}",
			want: []string{
				"(the user must set requests in the value queues.mail.budget)", "Give the value queues.mail.budget",
				"(the user must set requests in the value queues.print.budget)", "Give the value queues.print.budget",
			},
		},
		"a container without a value": {
			values:   "resources: {}",
			workload: deployment("web", "", ownResources) + "        - name: proxy\n",
			scaler:   webHPA, want: []string{"requests in the value resources and container proxy"},
		},
		"a maximum that a variable reaches": {
			workload: web,
			scaler: strings.Replace(webHPA, "maxReplicas: 5",
				"{{ $a := .Values.autoscaling }}\n  maxReplicas: {{ $a.most }}", 1),
			want: []string{"1-missing", "must set the value autoscaling.most"},
		},
	})
}
