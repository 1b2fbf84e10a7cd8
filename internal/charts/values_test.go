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
		"a null that only a needless switch needs": {
			values:  "{tuned: false, pace: {scaleUp: {selectPolicy: Min}}}",
			overlay: "spec: {behavior: {scaleDown: {selectPolicy: Min}}}",
			template: web + hpa("web", "maxReplicas: 5",
				"{{ if .Values.tuned }}", "behavior: {{ toJson .Values.pace }}",
				"{{ else }}", "behavior: {scaleDown: {{ toJson .Values.pace.scaleDown }} }", "{{ end }}"),
			want: []string{"pace.scaleDown.selectPolicy=Min"},
		},
		"a switch that only a guard wants": {
			values: "resources: {enabled: false}", flags: []string{cpuRequest},
			template: failIf("and .Values.resources.requests (not .Values.resources.enabled)", "turn it on") +
				deployment("web", "", "{requests: {{ toJson .Values.resources.requests }} }") +
				hpa("web", "maxReplicas: 5"),
			want:   []string{"resources.enabled=true", "resources.requests.cpu=200m"},
			header: []string{"resources.enabled\n#     is needed: without it, the file would make the chart's"},
		},
		"a request that the schema wants beside the other": {
			values: "resources: {}", flags: []string{allRequests},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5"),
			more: files{"values.schema.json": `{"properties": {"resources": {"properties": {
				"requests": {"required": ["cpu", "memory"]}}}}}`},
			want:   []string{"resources.requests.cpu=200m", "resources.requests.memory=1Gi"},
			header: []string{"sets Deployment web, container app: requests.cpu 200m", "!left out"},
		},
		"no doubtful request beside the other": {
			values: "resources: {}", flags: []string{"--requests=cpu=250,memory=1Gi"},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5", "metrics: ["+memory+"]"),
			more: files{"values.schema.json": `{"properties": {"resources": {"properties": {
				"requests": {"required": ["cpu", "memory"]}}}}}`},
			header: []string{"resources.requests.memory would be refused by the chart's schema"},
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
		"other changes, apart from a random field": {
			values: "max: 5", overlay: raiseMax,
			template: web + hpa("web", maximum) +
				configMap("metadata: {name: a, labels: {run: {{ randAlpha 20 }} } }\n"+
					"data: {most: n{{ .Values.max }} }") +
				"{{ if gt (int .Values.max) 5 }}\n" + configMap("metadata: {name: b}") + "{{ end }}",
			want: []string{"max=9"},
			header: []string{
				"these too:\n#   ConfigMap a: data.most\n#   ConfigMap b is new\n",
				"unseen:\n#   ConfigMap a: metadata.labels.run\n",
			},
		},
		"a repair by a key that the chart cannot do without": {
			values: "{min: 1, max: 5}", overlay: "spec: {minReplicas: 7, maxReplicas: 9}",
			template: failIf("gt (int .Values.min) (int .Values.max)", "no") + web +
				hpa("web", "minReplicas: {{ .Values.min }}", maximum),
			want: []string{"max=9", "min=7"}, header: []string{"sets HorizontalPodAutoscaler web: spec.maxReplicas"},
		},
		"no repair for an overlay's quoted number": {
			values: "max: 5", overlay: `spec: {maxReplicas: "9"}`, template: web + hpa("web", maximum),
			want: []string{"max=9"}, header: []string{"!still need"},
		},
		"no generated password": {
			values: "max: 5", overlay: raiseMax,
			template: web + hpa("web", maximum) + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" +
				"stringData: {token: {{ randAlpha 20 }} }",
			want: []string{"max=9"}, header: []string{"!Secret"},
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
		"a container without a key, beside one with a key": {
			values:   "resources: {}",
			template: deployment("web", "", ownResources) + "        - name: proxy\n" + hpa("web", "maxReplicas: 5"),
			header:   []string{"comes from resources.requests.cpu", "[requests] Deployment web"},
		},
		"a new metric for which the user gave no request": {
			values:  "{metrics: [], resources: {requests: {cpu: 1}}}",
			overlay: "spec: {metrics: [" + memory + "]}",
			template: deployment("web", "", ownResources) +
				hpa("web", "maxReplicas: 5", "metrics: {{ toJson .Values.metrics }}"),
			want: []string{
				"metrics=[{resource: {name: memory, target: {averageUtilization: 80, type: Utilization}}, " +
					"type: Resource}]",
			},
			header: []string{"requests.memory comes from resources.requests.memory"},
		},
		"a repair within the user's own list": {
			values: "containers: [{name: app, args: [hunter2], requests: {cpu: 1}}]",
			template: strings.Replace(web, "containers:\n        - name: app\n          resources: "+sized,
				"containers: {{ toJson .Values.containers }}", 1) + hpa("web", "maxReplicas: 5"),
			header: []string{"[field-names] Deployment web", "!hunter2"},
		},
		"a count that a null leaves empty": {
			values:   "count: 2",
			template: deployment("web", "replicas: {{ .Values.count }}", sized) + hpa("web", "maxReplicas: 5"),
			header:   []string{"[replicas] Deployment web", "!count: null"},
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
