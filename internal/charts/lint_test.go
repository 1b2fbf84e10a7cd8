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
	flags  []string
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
			result, err := open(t, chart, "", c.flags...).Lint(t.Context(), func(float64) {})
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

func requires(path string) files {
	return files{"templates/z.yaml": `{{ $_ := required "set it" .Values.` + path + " }}"}
}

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
			want: quiet("The chart refuses", "Not checked: 1 template"),
		},
		"a required maximum": {
			workload: web, scaler: hpa("web", "minReplicas: 2", `maxReplicas: {{ required "set it" .Values.most }}`),
			want: quiet("info bounds", "lint has made up a value", "must set the value most)"),
		},
		"a required list that is written": {
			workload: web, more: password,
			scaler: hpa("web", "maxReplicas: 5", `metrics: {{ required "set it" .Values.list | toJson }}`),
			want:   quiet("lint has made up a value"),
		},
		"a required list that is walked": {
			workload: web, more: password,
			scaler: `{{ range required "set it" .Values.list }}{{ end }}` + "\n" + webHPA,
			want:   quiet("The chart refuses", "Not checked: 1 template, 1 set of values."),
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
		"a break in the template that writes a password": {
			workload: web + `# {{ required "give a password" .Values.password }}` + "\n" +
				"{{ if .Values.autoscaling.enabled }}{{ .Values.autoscaling.extra.x }}{{ end }}",
			scaler: webHPA, want: []string{"error switch", "nil pointer"},
		},
		"a required list that a helper walks": {
			workload: web, more: files{
				"templates/z.yaml": password["templates/z.yaml"],
				"templates/_h.tpl": "{{ define `walk` }}\n{{ range . }}{{ end }}{{ end }}",
			},
			scaler: `{{ $list := required "set it" .Values.list }}` + "\n{{ include `walk` $list }}\n" + webHPA,
			want:   quiet("The chart refuses"),
		},
		"a required text that is no YAML": {
			workload: web, scaler: webHPA + `  {{ required "set it" .Values.rest }}` + "\n  minReplicas: 1\n",
			want: quiet("The chart refuses"),
		},
		"a required value that is false": {
			values: "fixed: false", more: password, scaler: webHPA, want: []string{"1 healthy."},
			workload: deployment("web",
				`{{ if or (required "say" .Values.fixed) (.Values.fixed | required "say") }}replicas: 3{{ end }}`,
				sized),
		},
		"a request in a chart whose copy does not render": {
			values: "resources: {}", scaler: webHPA,
			workload: deployment("web", "", ownResources) +
				`{{ if .Values.a | default false | required "say" }}{{ .Values.no.such.map }}{{ end }}`,
			want: []string{"must set requests in the value resources"},
		},
		"a required namespace": {
			workload: strings.Replace(web, "name: web", "name: web\n  namespace: {{ required `it` .Values.ns }}", 1),
			scaler:   strings.Replace(webHPA, "name: web", "name: web\n  namespace: shop", 1),
			want:     quiet("lint has made up a value"),
		},
		"a field that is wrong whatever is made up": {
			workload: web, want: []string{"warning field-types"},
			scaler: hpa("web", "maxReplicas: 5", "metrics: [{type: Resource, resource: {name: cpu,",
				`  target: {type: Utilization, averageValue: {{ required "set it" .Values.cpu }} } } }]`),
		},
		"a fault of objects whose name is made up": {
			workload: deployment(`n{{ required "it" .Values.id }}`, "", sized), want: []string{"error bounds"},
			scaler: hpa(`n{{ required "it" .Values.id }}`, "minReplicas: 7", "maxReplicas: 5"),
		},
		"a switch that the schema refuses first": {
			workload: web, scaler: hpa("web", "maxReplicas: {{ .Values.autoscaling.limits.most }}"),
			more: files{"values.schema.json": `{"properties": {"autoscaling": {
				"if": {"properties": {"enabled": {"const": true}}}, "then": {"required": ["limits"]}}}}`},
			want: quiet("The chart refuses", "missing property"),
		},
		"a break beside a password that the schema requires": {
			workload: web, scaler: hpa("web", "maxReplicas: {{ .Values.autoscaling.limits.most }}"),
			more: files{"values.schema.json": `{"required": ["password"]}`}, want: []string{"error switch"},
		},
		"an autoscaler that waits for a lookup": {
			workload: deployment("web", "{{ if not .Values.autoscaling.enabled }}replicas: 3{{ end }}", sized),
			scaler:   `{{ if lookup "v1" "Namespace" "" "x" }}` + "\n" + webHPA + "{{ end }}",
			want:     quiet("It calls lookup", "Not checked: 1 template."),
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
	_, err := open(t, chart, "").Lint(t.Context(), func(float64) {})
	requireParts(t, fmt.Sprint(err), []string{"needs values", "list your queues", "!iterate"})
}

func TestGuardExcusesOnlyItsOwnSubject(t *testing.T) {
	stays := []string{"warning replicas", "at risk"}
	excused := []string{"info replicas", "not judged"}
	sharedClaim := func(guard, severity string) lintCase {
		return lintCase{
			values: "persistence: {enabled: true}", scaler: guard + webHPA,
			workload: web + "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n---\n" +
				"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
				"spec: {accessModes: [ReadWriteOnce]}}",
			want: []string{severity + " shared-volume"},
		}
	}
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
		"a name, beside a wrong target": {
			workload: web, more: requires("database.name"), values: "database: {}",
			scaler: strings.Replace(webHPA, "    name: web", "    name: wob", 1), want: []string{"warning target-ref"},
		},
		"a password beside the count": {
			workload: deployment("web", "replicas: {{ .Values.web.pods }}", sized), values: "web: {pods: 2}",
			scaler: `{{ with .Values.web }}{{ $_ := required "set it" .password }}{{ end }}` + "\n" + webHPA,
			want:   stays,
		},
		"a collected message that names the value": {
			workload: web, want: []string{"must set the value cpu", "!error "},
			scaler: `{{ $all := list }}{{ if not .Values.cpu }}{{ $all = append $all "set cpu" }}{{ end }}` +
				`{{ if $all }}{{ join "," $all | fail }}{{ end }}` + "\n" +
				hpa("web", "maxReplicas: 5", "metrics: ["+utilization("cpu", "{{ .Values.cpu }}")+"]"),
		},
		"persistence, beside a shared claim":       sharedClaim(failIf(".Values.persistence.enabled", "no"), "info"),
		"a key for storage, beside a shared claim": sharedClaim(failIf("not .Values.objectStorage", "no"), "warning"),
		"a subchart's message, which leaves out the subchart's key": {
			want: excused,
			more: files{
				"charts/api/Chart.yaml":  "{apiVersion: v2, name: api, version: 1.0.0}",
				"charts/api/values.yaml": "pods: 2",
				"charts/api/templates/a.yaml": `{{ define "verdict" }}unset pods{{ end }}` +
					`{{ with include "verdict" . }}{{ fail . }}{{ end }}` + "\n" +
					deployment("web", "replicas: {{ .Values.pods }}", sized) + webHPA,
			},
		},
		"the switch itself": {
			workload: counted, scaler: `{{ fail "this has moved" }}` + "\n" + webHPA, want: excused,
		},
		"a helper's verdict on the count": {
			workload: deployment("web", "replicas: {{ .Values.replicaCount }}", sized), values: "replicaCount: 2",
			scaler: `{{ with include "verdict" . }}{{ fail . }}{{ end }}` + "\n" + webHPA,
			more:   files{"templates/_verdict.tpl": `{{ define "verdict" }}unset replicaCount{{ end }}`},
			want:   excused,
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
		"beside a password with hpa in its letters": {
			workload: deployment("web", guarded, sized), more: requires("authPassword"),
			want: []string{"error switch"},
		},
		"that two workloads share": {
			workload: deployment("web", guarded, sized),
			more:     files{"templates/api.yaml": deployment("api", guarded, sized)},
			want:     []string{"1 switch is broken."},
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
			want: append(names, "1 healthy.\nNot checked: 7 templates."),
		},
		"a second autoscaler, in an empty loop": {
			workload: web,
			scaler:   webHPA + "{{ range .Values.queues }}\n" + hpa("{{ . }}", "maxReplicas: 5") + "{{ end }}",
			want:     []string{"warning switch", "1 healthy.\nNot checked: 1 template."},
		},
		"a second autoscaler, in a loop that a ci file fills": {
			workload: web + deployment("mail", "", sized),
			scaler:   webHPA + "{{ range .Values.queues }}\n" + hpa("{{ . }}", "maxReplicas: 5") + "{{ end }}",
			more:     files{"ci/a-values.yaml": "{autoscaling: {enabled: true}, queues: [mail]}"},
			want:     []string{"2 healthy.", "!Not checked"},
		},
		"an autoscaler in a file": {
			workload: web, values: "elastic: false", want: []string{"healthy  web"},
			more: files{
				"files/hpa.yaml":     webHPA,
				"templates/hpa.yaml": `{{ if .Values.elastic }}{{ tpl (.Files.Get "files/hpa.yaml") . }}{{ end }}`,
			},
		},
		"a variant that does not render": {
			workload: web, scaler: webHPA + "{{ .Values.tags.first }}\n", values: "tags: {}",
			more: files{"ci/odd-values.yaml": "{autoscaling: {enabled: true}, tags: 3}"},
			want: []string{"1 healthy.\nNot checked: 1 set of values.\n"},
		},
		"a variant that the chart refuses, in a template that another renders": {
			workload: web, values: "keda: {enabled: false}",
			more: files{"templates/hpa.yaml": "{{ if .Values.keda.enabled }}\n" +
				`{{ range required "list them" .Values.queues }}{{ end }}{{ else }}` + "\n" + webHPA + "{{ end }}"},
			want: []string{"The chart refuses", "1 healthy.\nNot checked: "},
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
		"one value in the row of each autoscaler of one template": {
			values:   "queues: {mail: {hpa: {enabled: false}, budget: {}}, print: {hpa: {enabled: false}, budget: {}}}",
			workload: inLoop + deployment("{{ $name }}", "", "{{ toJson $own.budget }}") + "{{ end }}",
			more: files{"templates/hpa.yaml": inLoop + "{{ if $own.hpa.enabled }}\n" +
				hpa("{{ $name }}", "maxReplicas: 5") + "{{ end }}{{ end }}"},
			want: []string{"queues.mail.budget)", "queues.print.budget)", "!, and requests"},
		},
		"the value of a request of 0": {
			values: "resources: {requests: {cpu: 0}}", scaler: webHPA,
			workload: deployment("web", "", ownResources), want: []string{"must set requests in the value resources"},
		},
		"a value that a flag empties": {
			values: "resources: {}", flags: []string{"--set=resources=null"}, scaler: webHPA,
			workload: deployment("web", "", ownResources), want: []string{"must set requests in the value resources"},
		},
		"a container without a value": {
			values:   "resources: {}",
			workload: deployment("web", "", ownResources) + "        - name: proxy\n",
			scaler:   webHPA,
			want: []string{
				"error requests", "no value for the requests of container proxy", "Give the value resources a default",
			},
		},
		"a maximum that a variable reaches": {
			workload: web,
			scaler: strings.Replace(webHPA, "maxReplicas: 5",
				"{{ $a := .Values.autoscaling }}\n  maxReplicas: {{ $a.most }}", 1),
			want: []string{"1-missing", "must set the value autoscaling.most"},
		},
	})
}
