package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	. "github.com/hpafix/hpafix/internal/testkit"
)

type valuesCase struct {
	values, template string
	more             files
	overlay          string
	flags            []string
	// want has each key of the file with its value, and header the parts of its comments.
	want, header []string
}

func runValues(t *testing.T, cases map[string]valuesCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chart := files{"values.yaml": c.values, "templates/all.yaml": c.template}
			for file, text := range c.more {
				chart[file] = text
			}
			found, err := open(t, chart, c.overlay, c.flags...).FindValues(t.Context())
			Must(t, err)
			file := string(found.File(finding.Shell))
			var got []string
			for _, path := range found.file.values().paths() {
				if found.file.sets(path) {
					got = append(got, path.String()+"="+manifest.Inline(found.file.values().at(path)))
					requireParts(t, file, []string{"#   " + path.String() + "\n#     "})
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(c.want) {
				t.Errorf("got %q, want %q in:\n%s", got, c.want, file)
			}
			requireParts(t, file, c.header)
		})
	}
}

const (
	maximum     = "maxReplicas: {{ .Values.max }}"
	raiseMax    = "spec: {maxReplicas: 9}"
	ordersFlow  = `{pods: {metric: {name: orders}, target: {averageValue: "5", type: AverageValue}}, type: Pods}`
	cpuRequest  = "--requests=cpu=200m"
	allRequests = "--requests=cpu=200m,memory=1Gi"
)

var (
	web      = deployment("web", "", sized)
	cpu      = utilization("cpu", "70")
	memory   = utilization("memory", "80")
	toOrders = "spec: {metrics: [" + ordersFlow + ", " + cpu + "]}"
)

func configMap(lines string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\n" + lines + "\n"
}

func TestNoKeyDoesHarm(t *testing.T) {
	withMax := func(other, harm string) valuesCase {
		return valuesCase{
			values: "max: 5", template: web + hpa("web", maximum) + other,
			overlay: "metadata: {name: web}\n" + raiseMax,
			header:  []string{"still need hpafix", "Take maxReplicas from", "#   max would " + harm},
		}
	}
	runValues(t, map[string]valuesCase{
		"a name": withMax(configMap("metadata: {name: up-to-{{ .Values.max }} }"),
			"change ConfigMap up-to-5: metadata.name"),
		"a label": withMax(configMap("metadata: {name: a, labels: {most: n{{ .Values.max }} } }"),
			"change ConfigMap a: metadata.labels.most"),
		"a selector": withMax("---\napiVersion: v1\nkind: Service\nmetadata: {name: a}\n"+
			"spec: {selector: {most: n{{ .Values.max }} } }", "change Service a: spec.selector.most"),
		"a dropped field": withMax(configMap("metadata: {name: a}\n{{ if eq (int .Values.max) 5 }}data: {a: b}{{ end }}"),
			"drop ConfigMap a: data.a"),
		"another autoscaler": withMax(deployment("api", "", sized)+hpa("api", maximum),
			"change HorizontalPodAutoscaler api: spec.maxReplicas"),
		"a new workload": withMax("{{ if gt (int .Values.max) 5 }}\n"+deployment("api", "", sized)+"{{ end }}",
			"change Deployment api"),
		"a count that comes back": withMax(deployment("api", "{{ if gt (int .Values.max) 5 }}replicas: 1{{ end }}",
			sized),
			"change Deployment api: spec.replicas"),
		"a count that goes": {
			values: "max: 5", overlay: raiseMax,
			template: deployment("web", "{{ if eq (int .Values.max) 5 }}replicas: 3{{ end }}", sized) +
				hpa("web", maximum),
			header: []string{"max would change Deployment web: spec.replicas"},
		},
		"a minimum above a maximum that has no key": {
			values: "min: 1", template: web + hpa("web", "minReplicas: {{ .Values.min }}", "maxReplicas: 5"),
			overlay: "spec: {minReplicas: 7, maxReplicas: 9}",
			header:  []string{"min would leave HorizontalPodAutoscaler web with a fault of the rule bounds"},
		},
		"a metric whose request has no key": {
			values: "metrics: []", overlay: "spec: {metrics: [" + memory + "]}", flags: []string{allRequests},
			template: deployment("web", "", "{requests: {cpu: 1}}") +
				hpa("web", "maxReplicas: 5", "metrics: {{ toJson .Values.metrics }}"),
			header: []string{"metrics would leave Deployment web with no memory request on container app"},
		},
		"a metric that goes before its successor comes": {
			values: "cpu: true", overlay: "spec: {metrics: [" + ordersFlow + "]}",
			template: web + hpa("web", "maxReplicas: 5", "metrics: [{{ if .Values.cpu }}"+cpu+"{{ end }}]"),
			header:   []string{"cpu would be half a repair, without HorizontalPodAutoscaler web: spec.metrics.orders."},
		},
		"half a policy": {
			values:  "step: 50",
			overlay: "spec: {behavior: {scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}}}",
			template: web + hpa("web", "maxReplicas: 5",
				"behavior: {scaleUp: {policies: [{type: Percent, periodSeconds: 60, value: {{ .Values.step }} }]}}"),
			header: []string{"step would be half a repair"},
		},
		"a request above another container's limit": {
			values: "resources: {}", flags: []string{cpuRequest},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5") +
				deployment("api", "", "{limits: {cpu: 50m}, requests: {{ toJson .Values.resources.requests }} }"),
			header: []string{"resources.requests.cpu would leave Deployment api with amounts that the cluster refuses"},
		},
		"a key that the schema refuses": {
			values: "resources: {}", flags: []string{cpuRequest},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5"),
			more:     files{"values.schema.json": `{"properties": {"resources": {"maxProperties": 0}}}`},
			header:   []string{"resources.requests.cpu would be refused by the chart's schema"},
		},
		"a key that a flag sets": {
			values: "max: 5", template: web + hpa("web", maximum), overlay: raiseMax, flags: []string{"--set=max=6"},
			header: []string{"max would have no effect, since your --set wins"},
		},
		"an amount that a flag sets": {
			values: "resources: {}", flags: []string{cpuRequest, "--set=resources.requests.cpu=0"},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5"),
			header:   []string{"resources.requests.cpu would have no effect, since your --set wins"},
		},
	})
}

func TestEachKeyIsNeeded(t *testing.T) {
	runValues(t, map[string]valuesCase{
		"a switch that the key does not need": {
			values: "resources: {enabled: false}", flags: []string{cpuRequest},
			template: deployment("web", "", "{requests: {{ toJson .Values.resources.requests }} }") +
				hpa("web", "maxReplicas: 5"),
			want: []string{"resources.requests.cpu=200m"},
		},
		"an amount that is the default behind a switch": {
			values: "{resources: {enabled: false, requests: {cpu: 200m}}}", flags: []string{cpuRequest},
			template: deployment("web", "",
				"{ {{ if .Values.resources.enabled }}requests: {{ toJson .Values.resources.requests }}{{ end }} }") +
				hpa("web", "maxReplicas: 5"),
			want: []string{"resources.enabled=true"},
		},
		"a preset's limit": {
			values: "resources: {}", flags: []string{allRequests},
			template: deployment("web", "",
				`{{ .Values.resources | default (dict "limits" (dict "cpu" "3")) | toJson }}`) +
				hpa("web", "maxReplicas: 5", "metrics: ["+memory+"]"),
			want:   []string{`resources.limits.cpu="3"`, "resources.requests.memory=1Gi"},
			header: []string{"keeps Deployment web, container app: limits.cpu 3"},
		},
		"no request for a metric that goes": {
			values: "{resources: {}, metrics: [" + memory + "]}", overlay: toOrders, flags: []string{allRequests},
			template: deployment("web", "", ownResources) +
				hpa("web", "maxReplicas: 5", "metrics: {{ toJson .Values.metrics }}"),
			want: []string{
				"metrics=[" + ordersFlow +
					", {resource: {name: cpu, target: {averageUtilization: 70, type: Utilization}}, type: Resource}]",
				"resources.requests.cpu=200m",
			},
			header: []string{"removes HorizontalPodAutoscaler web: spec.metrics.memory", "!still need"},
		},
		"a request for a metric that stays": {
			values: "resources: {}", overlay: toOrders, flags: []string{allRequests},
			template: deployment("web", "", ownResources) +
				hpa("web", "maxReplicas: 5", "metrics: ["+memory+", "+cpu+"]"),
			want:   []string{"resources.requests.cpu=200m", "resources.requests.memory=1Gi"},
			header: []string{"Take metrics from the overlay"},
		},
	})
}

func TestHeaderHidesNothing(t *testing.T) {
	runValues(t, map[string]valuesCase{
		"other changes, and no random field": {
			values: "max: 5", overlay: raiseMax,
			template: web + hpa("web", maximum) +
				configMap("metadata: {name: a, labels: {run: {{ randAlpha 20 }} } }\ndata: {most: n{{ .Values.max }} }") +
				"{{ if gt (int .Values.max) 5 }}\n" + configMap("metadata: {name: b}") + "{{ end }}",
			want:   []string{"max=9"},
			header: []string{"these too:\n#   ConfigMap a: data.most\n#   ConfigMap b is new\n", "!labels"},
		},
		"no part of a Secret": {
			values: "max: 5", overlay: raiseMax, flags: []string{"--set=password=hunter2"},
			template: web + hpa("web", maximum) + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" +
				"stringData: {token: {{ .Values.password }}{{ .Values.max }} }",
			want:   []string{"max=9"},
			header: []string{"#   Secret s\n", "!hunter2", "!token"},
		},
		"a request without a key, beside one with a key": {
			values: "resources: {}",
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5") +
				deployment("api", "", "{}") + hpa("api", "maxReplicas: 5"),
			header: []string{"comes from resources.requests.cpu", "[requests] Deployment api",
				"![requests] Deployment web"},
		},
		"a request that only a metric that stays needs": {
			overlay: toOrders,
			template: deployment("web", "", "{requests: {cpu: 1}}") +
				hpa("web", "maxReplicas: 5", "metrics: ["+memory+"]"),
			header: []string{"[requests] Deployment web: no memory request"},
		},
		"a template that is too long to read": {
			overlay: raiseMax,
			template: web + `{{ if .Values.never }}{{ include "h0" . }}{{ end }}` + "\n" +
				hpa("web", "maxReplicas: 5"),
			more:   files{"templates/_helpers.tpl": doublingHelpers(20)},
			header: []string{"may have more keys:\n#   shop/templates/all.yaml"},
		},
	})
}

// doublingHelpers returns some that each call the next one twice.
func doublingHelpers(count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, `{{ define "h%d" }}{{ include "h%d" . }}{{ include "h%[2]d" . }}{{ end }}`, i, i+1)
	}
	return b.String()
}

func TestKeysOfSettings(t *testing.T) {
	const window = "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}"
	runValues(t, map[string]valuesCase{
		"bounds that are valid only in one order": {
			values:   "{min: 6, max: 8}",
			template: web + hpa("web", "minReplicas: {{ .Values.min }}", maximum),
			overlay:  "spec: {minReplicas: 2, maxReplicas: 3}",
			want:     []string{"max=3", "min=2"}, header: []string{"!left out"},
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
			header: []string{"these too:\n#   HorizontalPodAutoscaler web: spec.behavior.scaleDown.selectPolicy"},
		},
		"behavior as text": {
			values: `behavior: ""`, overlay: window,
			template: web + hpa("web", "maxReplicas: 5", "behavior: {{ tpl .Values.behavior . | nindent 4 }}"),
			want:     []string{`behavior="scaleDown:\n  stabilizationWindowSeconds: 900\n"`},
		},
		"a spec that is copied whole": {
			values: "hpa: {enabled: true, maxReplicas: 5}", overlay: window,
			template: web + hpa("web", `{{- omit .Values.hpa "enabled" | toYaml | nindent 2 }}`),
			want:     []string{"hpa.behavior.scaleDown.stabilizationWindowSeconds=900"},
		},
		"a key behind a helper's output": {
			values: "hpa: {maxReplicas: 5}", overlay: raiseMax,
			template: `{{ define "all" }}{{ toYaml .Values }}{{ end }}{{ $v := include "all" . | fromYaml }}` + "\n" +
				web + hpa("web", "maxReplicas: {{ $v.hpa.maxReplicas }}"),
			want: []string{"hpa.maxReplicas=9"},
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
