package charts

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeysOfSettings(t *testing.T) {
	const window = "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}"
	runValues(t, map[string]valuesCase{
		"bounds that are valid only in one order": {
			values:   "{least: {pods: 6}, max: 8}",
			template: web + hpa("web", "minReplicas: {{ .Values.least.pods }}", maximum),
			overlay:  "spec: {minReplicas: 2, maxReplicas: 3}",
			want:     []string{"least.pods=2", "max=3"}, header: []string{"!left out"},
		},
		"behavior behind a switch, without the defaults that it hides": {
			values: "{tuned: false, pace: {scaleUp: {selectPolicy: Min}}}", overlay: window,
			template: web + hpa("web", "maxReplicas: 5",
				"{{ if .Values.tuned }}behavior: {{ toJson .Values.pace }}{{ end }}"),
			want: []string{"pace.scaleDown.stabilizationWindowSeconds=900", "pace.scaleUp=null", "tuned=true"},
		},
		"behavior to which the template adds": {
			overlay: window,
			template: web + hpa("web", "maxReplicas: 5", "{{ with .Values.wait }}",
				"behavior: {scaleDown: {selectPolicy: Max, stabilizationWindowSeconds: {{ . }} } }", "{{ end }}"),
			want:   []string{"wait=900"},
			header: []string{"these too:\n#   HorizontalPodAutoscaler web: spec.behavior.scaleDown.selectPolicy Max"},
		},
		"a list that follows the chart's own metrics": {
			values: "autoscaling: {cpu: 50, more: []}", overlay: toOrders,
			template: web + hpa("web", "maxReplicas: 5", "metrics:",
				"- "+utilization("cpu", "{{ .Values.autoscaling.cpu }}"),
				"{{ range .Values.autoscaling.more }}", "- {{ toJson . }}", "{{ end }}"),
			want:   []string{"autoscaling.cpu=70", "autoscaling.more=[" + ordersFlow + "]"},
			header: []string{"!left out", "!still need"},
		},
		"a metric from two keys that are valid only together": {
			values: "custom: {}", overlay: toOrders,
			template: web + hpa("web", "maxReplicas: 5", "metrics:", "- "+cpu, "{{ if .Values.custom.metric }}",
				"- {type: Pods, pods: {metric: {name: {{ .Values.custom.metric }} },",
				"  target: {type: AverageValue, averageValue: {{ quote .Values.custom.level }} } } }", "{{ end }}"),
			want: []string{`custom.level="5"`, "custom.metric=orders"},
		},
	})
}

func TestKeysOfManyWorkloads(t *testing.T) {
	const count = 12
	workload := deployment("{{ $name }}", "{{ with $own.replicas }}replicas: {{ . }}{{ end }}",
		"{{ toJson $own.resources }}") +
		hpa("{{ $name }}", "maxReplicas: {{ $own.max }}")
	const defaults = "{replicas: 2, max: 5, resources: {}}"
	loop := valuesCase{
		values: "queues:\n",
		template: `{{ range $name, $_ := .Values.queues }}{{ $own := index $.Values.queues $name }}` + "\n" +
			workload + "{{ end }}",
		overlay: raiseMax, flags: []string{cpuRequest}, header: []string{"!still need"},
	}
	umbrella := valuesCase{
		overlay: raiseMax, flags: []string{cpuRequest}, header: []string{"!still need"},
		more: files{
			"Chart.yaml":                 "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n",
			"charts/base/Chart.yaml":     "{apiVersion: v2, name: base, version: 1.0.0}",
			"charts/base/values.yaml":    "{max: 5, resources: {}}",
			"charts/base/templates/a.md": "{{ $name := .Chart.Name }}{{ $own := .Values }}\n" + workload,
		},
	}
	for i := range count {
		name := fmt.Sprintf("q%02d", i)
		loop.values += "  " + name + ": " + defaults + "\n"
		loop.want = append(loop.want, "queues."+name+".max=9", "queues."+name+".resources.requests.cpu=200m")
		loop.header = append(loop.header, "#     "+name+":\n#       replicas: null")
		umbrella.more["Chart.yaml"] += "- {name: base, version: 1.0.0, alias: " + name + "}\n"
		umbrella.want = append(umbrella.want, name+".max=9", name+".resources.requests.cpu=200m")
	}
	var refused []string
	for i := range 20 {
		refused = append(refused, fmt.Sprintf("a%02d", i))
	}
	const sharedCount = "{{ with .Values.count }}replicas: {{ . }}{{ end }}"
	runValues(t, map[string]valuesCase{
		"in a loop": loop, "in subcharts": umbrella,
		"past many keys that break the render": {
			values: "{" + strings.Join(refused, ": {resources: {}}, ") + ": {resources: {}}, resources: {}}",
			flags:  []string{cpuRequest},
			template: `{{ range $name, $own := .Values }}{{ if and (hasPrefix "a" $name) $own.resources }}` +
				`{{ fail "moved" }}{{ end }}{{ end }}` + "\n" + deployment("web", "", ownResources) +
				hpa("web", "maxReplicas: 5"),
			want: []string{"resources.requests.cpu=200m"},
		},
		"one value for the replicas of two": {
			values: "count: 2",
			template: deployment("web", sharedCount, sized) + hpa("web", "maxReplicas: 5") +
				deployment("api", sharedCount, sized) + hpa("api", "maxReplicas: 5"),
			header: []string{"removes replicas from Deployment web and Deployment api", "#   count: null",
				"!still need"},
		},
		"no value for the replicas of one that shares it": {
			values: "count: 2",
			template: deployment("web", sharedCount, sized) + hpa("web", "maxReplicas: 5") +
				deployment("api", sharedCount, sized),
			header: []string{"[replicas] Deployment web", "!count: null"},
		},
	})
}

func TestValuesThatTheSchemaRefusesAreAnError(t *testing.T) {
	chart := files{"templates/all.yaml": web, "values.schema.json": `{"required": ["licence"]}`}
	_, err := open(t, chart, "").FindValues(t.Context())
	requireParts(t, fmt.Sprint(err), []string{"licence"})
}
