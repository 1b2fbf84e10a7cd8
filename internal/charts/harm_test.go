package charts

import "testing"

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
		"a dropped field": withMax(
			configMap("metadata: {name: a}\n{{ if eq (int .Values.max) 5 }}data: {a: b}{{ end }}"),
			"drop ConfigMap a: data.a"),
		"another autoscaler": withMax(deployment("api", "", sized)+hpa("api", maximum),
			"change HorizontalPodAutoscaler api: spec.maxReplicas"),
		"an immutable ConfigMap": withMax(
			configMap("metadata: {name: a}\nimmutable: true\ndata: {most: n{{ .Values.max }} }"),
			"make the upgrade fail at the immutable ConfigMap a: data.most"),
		"a bare pod": withMax(
			"---\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {hostname: n{{ .Values.max }} }",
			"make the upgrade fail at the immutable Pod a: spec.hostname"),
		"a StatefulSet's claims": withMax(
			"---\napiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: a}\nspec:\n"+
				"  volumeClaimTemplates: [{spec: {resources: {requests: {storage: {{ .Values.max }}Gi}}}}]",
			"make the upgrade fail at the immutable StatefulSet a"),
		"a policy of the chart's beside the user's": {
			overlay: "spec: {behavior: {scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}}}",
			template: web + hpa("web", "maxReplicas: 5", "{{ with .Values.step }}", "behavior: {scaleUp: {policies: [",
				"  {type: Pods, periodSeconds: 60, value: {{ . }} }, {type: Percent, periodSeconds: 1, value: 900}]}}",
				"{{ end }}"),
			header: []string{"step would change HorizontalPodAutoscaler web: spec.behavior.scaleUp.policies[1]"},
		},
		"a window that was not asked for": {
			values: "wait: 60", overlay: "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}",
			template: web + hpa("web", "maxReplicas: 5", "behavior:",
				"  scaleUp: {stabilizationWindowSeconds: {{ .Values.wait }} }",
				"  scaleDown: {stabilizationWindowSeconds: {{ .Values.wait }} }"),
			header: []string{"wait would change HorizontalPodAutoscaler web: spec.behavior.scaleUp"},
		},
		"another key's repair": {
			values: "max: 5", overlay: "spec: {minReplicas: 2, maxReplicas: 9}",
			template: web + hpa("web",
				"{{ with .Values.min }}", "maxReplicas: 5", "minReplicas: {{ . }}", "{{ else }}", maximum, "{{ end }}"),
			want: []string{"max=9"}, header: []string{"min would undo HorizontalPodAutoscaler web: spec.maxReplicas"},
		},
		"a new workload": withMax("{{ if gt (int .Values.max) 5 }}\n"+deployment("api", "", sized)+"{{ end }}",
			"add Deployment api"),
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
			header:  []string{"min would leave HorizontalPodAutoscaler web with an error from the check `bounds`"},
		},
		"a metric whose request has no key": {
			values: "metrics: []", overlay: "spec: {metrics: [" + memory + "]}", flags: []string{allRequests},
			template: deployment("web", "", "{requests: {cpu: 1}}") +
				hpa("web", "maxReplicas: 5", "metrics: {{ toJson .Values.metrics }}"),
			header: []string{"metrics would leave Deployment web with no memory request on container app"},
		},
		"a metric that goes before its successor comes": {
			values: "cpu: 70", overlay: "spec: {metrics: [" + ordersFlow + "]}",
			template: web + hpa("web", "maxReplicas: 5",
				"metrics: [{{ with .Values.cpu }}"+utilization("cpu", "{{ . }}")+"{{ end }}]"),
			header: []string{"cpu would remove HorizontalPodAutoscaler web: spec.metrics.cpu, and no key sets"},
		},
		"half a policy": {
			values:  "step: 50",
			overlay: "spec: {behavior: {scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}}}",
			template: web + hpa("web", "maxReplicas: 5",
				"behavior: {scaleUp: {policies: [{type: Percent, periodSeconds: 60, value: {{ .Values.step }} }]}}"),
			header: []string{"step would not set all of"},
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
			header: []string{"#   max is given with --set"},
		},
		"an amount that a flag sets": {
			values: "resources: {}", flags: []string{cpuRequest, "--set=resources.requests.cpu=0"},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5"),
			header:   []string{"#   resources.requests.cpu is given with --set"},
		},
		"a block that a flag replaces": {
			values: "resources: {}", flags: []string{cpuRequest, `--set-json=resources={"limits":{"memory":"1Gi"}}`},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5"),
			header:   []string{"#   resources is given with --set"},
		},
		"a key that a template refuses": {
			values: "max: 5", overlay: raiseMax,
			template: failIf("gt (int .Values.max) 5", "no") + web + hpa("web", maximum),
			header:   []string{"max would make the chart's templates fail"},
		},
		"a claim's access mode": withMax("---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\n"+
			`spec: {accessModes: [{{ gt (int .Values.max) 5 | ternary "ReadWriteMany" "ReadWriteOnce" }}]}`,
			"make the upgrade fail at the immutable PersistentVolumeClaim a"),
		"a Service's address": withMax(
			"---\napiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {clusterIP: 10.0.0.{{ .Values.max }} }",
			"make the upgrade fail at the immutable Service a: spec.clusterIP"),
		"a default for the other direction": {
			overlay: "spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 900}}}",
			template: web + hpa("web", "maxReplicas: 5", "{{ with .Values.wait }}",
				"behavior: {scaleUp: {selectPolicy: Disabled}, scaleDown: {stabilizationWindowSeconds: {{ . }} } }",
				"{{ end }}"),
			header: []string{"wait would change HorizontalPodAutoscaler web: spec.behavior.scaleUp.selectPolicy"},
		},
		"two amounts for one key": {
			values: "resources: {}",
			overlay: "spec: {maxReplicas: 5}\n---\nkind: Deployment\nmetadata: {name: api}\n" +
				"spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}}",
			flags: []string{cpuRequest},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5") +
				deployment("api", "", ownResources) + hpa("api", "maxReplicas: 5"),
			header: []string{"would set Deployment web, container app: requests.cpu 2, and you gave 200m"},
		},
		"a flag for another round of a loop": {
			values: "queues: {mail: {max: 5}, print: {max: 5}}", flags: []string{"--set=queues.mail.max=9"},
			overlay: raiseMax, more: files{"values.schema.json": `{"properties": {"queues": {"properties": {
				"print": {"properties": {"max": {"maximum": 5}}}}}}}`},
			template: "{{ range $name, $own := .Values.queues }}\n" + deployment("{{ $name }}", "", sized) +
				hpa("{{ $name }}", "maxReplicas: {{ $own.max }}") + "{{ end }}",
			header: []string{"queues.print.max would be refused", "!--set"},
		},
		"a flag for another workload": {
			flags:    []string{cpuRequest, "--set=worker.resources.requests.cpu=1"},
			template: deployment("web", "", "{requests: {cpu: 0}}") + hpa("web", "maxReplicas: 5"),
			header:   []string{"[requests] Deployment web", "!worker"},
		},
	})
}

func TestKeyThatAJobShares(t *testing.T) {
	withJob := func(metadata string) valuesCase {
		job := "---\napiVersion: batch/v1\nkind: Job\nmetadata: " + metadata +
			"\nspec: {template: {spec: {containers: [{name: job, resources: " + ownResources + " }]}}}\n"
		return valuesCase{
			values: "resources: {}", flags: []string{cpuRequest},
			template: deployment("web", "", ownResources) + hpa("web", "maxReplicas: 5") + job,
			want:     []string{"resources.requests.cpu=200m"},
		}
	}
	lasting := withJob("{name: migrate-1, annotations: {roll: r{{ .Release.Revision }} } }")
	lasting.want = nil
	lasting.header = []string{"would make the upgrade fail at the immutable Job migrate-1, container job"}
	runValues(t, map[string]valuesCase{
		"that stays":         lasting,
		"that is a hook":     withJob("{name: migrate, annotations: {helm.sh/hook: pre-upgrade}}"),
		"with a random name": withJob("{name: migrate-{{ randAlpha 20 | lower }} }"),
	})
}
