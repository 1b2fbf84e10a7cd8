//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// copyOfChart puts the test chart in a folder of the user's, with some texts in its files replaced.
func copyOfChart(t *testing.T, s shell, dir string, edits ...[3]string) {
	Must(t, os.CopyFS(filepath.Join(s.dir, dir), os.DirFS(chart)))
	for _, edit := range edits {
		text, _ := os.ReadFile(filepath.Join(s.dir, dir, edit[0])) // it may be a new file
		if !strings.Contains(string(text), edit[1]) {
			t.Fatalf("%s lacks %q", edit[0], edit[1])
		}
		Write(t, s.dir, filepath.Join(dir, edit[0]), []byte(strings.Replace(string(text), edit[1], edit[2], 1)))
	}
}

func TestValuesMakeTheChartRenderTheRepairs(t *testing.T) {
	const workload, own = "templates/workload.yaml", "{{ toJson .Values.resources }}"
	const secret = "kind: Secret\nmetadata: {name: s}\nstringData: {a: {{ randAlpha 9 }}, " +
		`b: {{ required "give one" .Values.password }} }`
	for name, c := range map[string]struct {
		edits [][3]string
		want  []string
		// isLeft is set if no value can give the requests.
		isLeft bool
	}{
		"beside random and required values": {
			edits: [][3]string{{"templates/secret.yaml", "", secret}},
			want:  []string{"\n  resources:\n    requests:\n      cpu: 100m"},
		},
		"a key that only a variable reaches": {
			edits: [][3]string{
				{workload, own, "{{ $c := .Values.app }}{{ toJson $c.resources }}"},
				{"values.yaml", "resources: {}", "app: {}"},
			},
			want: []string{"  app:\n    resources:"},
		},
		"a switch, which brings limits": {
			edits: [][3]string{
				{
					workload, own,
					"{{ if .Values.pod.resources.enabled }}{{ toJson .Values.pod.resources.api }}{{ end }}",
				},
				{
					"values.yaml", "resources: {}",
					"pod: {resources: {enabled: false, api: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2}}}}",
				},
			},
			want: []string{"enabled: true", "cannot help", "limits.cpu 2"},
		},
		"a preset, whose limits stay": {
			edits: [][3]string{
				{workload, own, `{{ .Values.resources | default (dict "limits" (dict "cpu" "3")) | toJson }}`},
			},
			want: []string{"limits:\n      cpu: \"3\"", "memory: 128Mi"},
		},
		"a schema that refuses the key": {
			edits:  [][3]string{{"values.schema.json", "", `{"properties": {"resources": {"maxProperties": 0}}}`}},
			isLeft: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			forBothHelms(t, func(t *testing.T, major string) {
				s := user(t, installed(t, major))
				Write(t, s.dir, "top/Chart.yaml", []byte("{apiVersion: v2, name: top, version: 1.0.0, "+
					"dependencies: [{name: shop, alias: store, version: '*'}]}"))
				copyOfChart(t, s, "top/charts/shop", c.edits...)
				const flags = " shop top --set store.password=hunter2"
				file := s.run(t, "sh", "-c", "helm hpafix values --config hpafix.yaml"+flags)
				requireContains(t, file, append(c.want, "still need hpafix", "[replicas]")...)
				if strings.Contains(file, "hunter2") || strings.Contains(file, "Secret") {
					t.Errorf("it holds more than it should:\n%s", file)
				}
				Write(t, s.dir, "mended.yaml", []byte(file))
				report := s.run(t, "sh", "-c",
					"helm template -f mended.yaml"+flags+" | hpafix check -v --fail-on never")
				// Helm 3 cannot take a default out of a subchart, so there the percentage must be left whole.
				// Nor may it become a Utilization without its request.
				keepsPercentage := major == "3" || c.isLeft
				if strings.Contains(report, "rejected") {
					t.Errorf("with\n%s\nthe autoscaler is invalid:\n%s", file, report)
				}
				if strings.Contains(report, "error requests") != c.isLeft ||
					strings.Contains(report, "average-value") != keepsPercentage {
					t.Errorf("with\n%s\ncheck says\n%s", file, report)
				}
			})
		})
	}
}

func TestPlainHelmUpgradesWithTheValuesForAnOverlay(t *testing.T) {
	const overlay = `kind: HorizontalPodAutoscaler
spec:
  maxReplicas: 9
  metrics:
    - {type: Pods, pods: {metric: {name: orders}, target: {type: AverageValue, averageValue: "5"}}}
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
`
	// The Job cannot be changed, so the key that it shares with the workload must stay out of the file.
	const job = `apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: seed, image: seed, resources: {{ toJson .Values.resources }} }]
`
	forBothHelms(t, func(t *testing.T, major string) {
		r := newRelease(t, theCluster(t), "Deployment", withPercentage...)
		s, _ := r.shell(major)
		copyOfChart(t, s, "shop", [3]string{"templates/job.yaml", "", job},
			[3]string{"templates/hpa.yaml", "  metrics:\n", "  metrics:\n    {{- range .extra }}\n" +
				"    - {{ toJson . }}\n    {{- end }}\n"})
		r.chart = filepath.Join(r.dir, "shop")
		r.upgrade(major)

		flags := []string{"--overlay", Write(t, r.dir, "overlay.yaml", []byte(overlay)), "--requests", "cpu=100m"}
		file := r.helm(major, slices.Concat([]string{"hpafix", "values", "shop", r.chart}, r.values, flags)...)
		requireContains(t, file, "resources.requests.cpu would make the upgrade fail at the immutable Job seed")
		r.upgrade(major, "-f", Write(t, r.dir, "repairs.yaml", []byte(file)))

		spec := r.hpa().Spec
		if spec.MaxReplicas != 9 || len(spec.Metrics) != 2 || spec.Metrics[0].Pods == nil {
			t.Errorf("with\n%s\nthe HPA is %+v", file, spec)
		}
	})
}

func TestValuesNameTheKeyOfAChartInARepository(t *testing.T) {
	t.Parallel()
	file := user(t, installed(t, "4")).run(t, "sh", "-c",
		"hpafix values shop shop --version 1.0.0 --repo "+newRepository(t, "1.0.0").URL)
	requireContains(t, file, "container app: requests.cpu comes from resources.requests.cpu")
}

func TestLintTurnsEachSwitchOnAndPointsAtTheLine(t *testing.T) {
	forBothHelms(t, func(t *testing.T, major string) {
		s := user(t, installed(t, major))
		copyOfChart(t, s, "shop", [3]string{"values.yaml", "enabled: true", "enabled: false"},
			[3]string{
				"templates/hpa.yaml", "apiVersion:",
				"{{ if not $.Values.licence }}{{ fail \"no licence\" }}{{ end }}\napiVersion:",
			},
			[3]string{"templates/workload.yaml", ".Values.image", `required "give an image (any)" .Values.other`},
			[3]string{"values.yaml", "autoscaling:", "url: \"{{ required `a host` .Values.host }}\"\nautoscaling:"})
		Write(t, s.dir, "shop/files/port", []byte(`{{ required "a port" .Values.port }}`))
		Write(t, s.dir, "shop/templates/NOTES.txt",
			[]byte(`{{ tpl .Values.url . }}{{ tpl (.Files.Get "files/port") . }}`))
		lint := func(flags string) string {
			return s.run(t, "sh", "-c", "helm hpafix lint shop --set licence=1 "+flags+"; echo exit $?")
		}
		requireContains(t, lint("--set licence="), "exit 1", "warning replicas")
		requireContains(t, lint(""), "exit 1", "warning replicas  shop/templates/workload.yaml:6", "info requests",
			"--set autoscaling.enabled=true", "{{- if not .Values.autoscaling.enabled }}",
			"Give the value resources a default")

		Write(t, s.dir, "shop/ci/scaled-values.yaml", []byte("autoscaling: {enabled: true}"))
		report := lint("-o github")
		requireContains(t, report, "::warning file=shop/templates/workload.yaml,line=6,", "-f ci/scaled-values.yaml",
			"::error file=shop/templates/workload.yaml,line=22,title=hpafix requests")
		if strings.Count(report, "hpafix replicas") != 1 {
			t.Errorf("want replicas told once:\n%s", report)
		}
		Write(t, s.dir, "shop/ci/odd-values.yaml", []byte(`url: '{{ fail "\n\nno such mode" }}'`))
		requireContains(t, lint("2>&1"), "with -f ci/odd-values.yaml it does not render", "no such mode\n")

		_, err := s.try(hpafix, "check", "shop")
		requireContains(t, fmt.Sprint(err), "hpafix lint")
	})
}
