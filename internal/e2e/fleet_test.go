//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// The objects of one service in a fleet, each by its number, its namespace, and a number and a time of its own.
// No two real pods have the same time or address, and what differs is what costs memory.
const (
	fleetMetadata = `"namespace":%[2]q,"uid":"%036[3]d","resourceVersion":"%[3]d","creationTimestamp":%[4]q,
		"managedFields":[{"manager":"kube-controller-manager","operation":"Update","subresource":"status",
		"apiVersion":"v1","time":%[4]q,"fieldsType":"FieldsV1",
		"fieldsV1":{"f:status":{"f:conditions":{},"f:podIPs":{".":{},"k:{\"ip\":\"fd00::%[3]x\"}":{"f:ip":{}}}}}}],
		"labels":{"app":"shop-%[1]d","app.kubernetes.io/name":"shop",
		"app.kubernetes.io/version":"1.2.3","team":"sales"}`
	fleetPodSpec = `{"containers":[{"name":"app","image":"example.com/shop:1","env":[{"name":"A","value":"b"}],
		"resources":{"requests":{"cpu":"200m","memory":"256Mi"},"limits":{"memory":"256Mi"}}}]}`
	fleetHPA = `{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"shop-%[1]d",` +
		fleetMetadata + `},"spec":{"minReplicas":2,"maxReplicas":20,
		"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"shop-%[1]d"},
		"metrics":[{"type":"Resource",
		"resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":80}}}]},
		"status":{"currentReplicas":10,"desiredReplicas":10,
		"currentMetrics":[{"type":"Resource",
		"resource":{"name":"cpu","current":{"averageUtilization":78,"averageValue":"156m"}}}],
		"conditions":[{"type":"AbleToScale","status":"True"},{"type":"ScalingActive","status":"True"}]}}`
	fleetDeployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"shop-%[1]d",` + fleetMetadata +
		`},"spec":{"replicas":10,"selector":{"matchLabels":{"app":"shop-%[1]d"}},
		"template":{"metadata":{"labels":{"app":"shop-%[1]d"}},"spec":` + fleetPodSpec + `}},
		"status":{"replicas":10,"readyReplicas":10,"updatedReplicas":10}}`
	fleetPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"shop-%[1]d-5d9c7-%05[3]d",` + fleetMetadata +
		`,"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"shop-%[1]d-5d9c7","controller":true}],
		"annotations":{"cni.projectcalico.org/containerID":"%064[3]x","cni.projectcalico.org/podIP":"fd00::%[3]x"}},
		"spec":` + fleetPodSpec + `,"status":{"phase":"Running","podIP":"fd00::%[3]x","startTime":%[4]q,
		"conditions":[{"type":"Ready","status":"True","lastTransitionTime":%[4]q}],
		"containerStatuses":[{"name":"app","ready":true,"state":{"running":{"startedAt":%[4]q}}}]}}`
)

func fleetNamespace(service int) string { return fmt.Sprint("team-", service/50) }

// fleet stands in for the API server of a large cluster, and returns a kubeconfig for it.
func fleet(b *testing.B, services, podsEach int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		kind := map[string]struct {
			format string
			each   int
		}{
			"horizontalpodautoscalers": {fleetHPA, 1}, "deployments": {fleetDeployment, 1}, "pods": {
				fleetPod, podsEach,
			},
		}[path.Base(r.URL.Path)]
		var items []string
		first, _ := strconv.Atoi(r.FormValue("continue"))
		next := strconv.Itoa(first + 500)
		for i := first; i < min(first+500, services*kind.each); i++ {
			made := time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC).Format(time.RFC3339)
			items = append(items, fmt.Sprintf(kind.format, i/kind.each, fleetNamespace(i/kind.each), i, made))
		}
		if len(items) < 500 {
			next = ""
		}
		_, _ = fmt.Fprintf(w,
			`{"gitVersion":"v1.34.3","apiVersion":"v1","kind":"List","metadata":{"continue":%q},"items":[%s]}`,
			next, strings.Join(items, ","))
	}))
	b.Cleanup(server.Close)
	return Write(b, b.TempDir(), "kubeconfig", fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: "+
			"{server: %q}}]}", server.URL))
}

// measured runs hpafix, reports its peak memory, and returns its output.
func measured(b *testing.B, s shell, args ...string) (output string) {
	b.ReportMetric(underTime(b, func(time []string) {
		output = s.run(b, time[0], slices.Concat(time[1:], []string{hpafix}, args)...)
	}), "MB")
	return output
}

func BenchmarkDoctorForAFleet(b *testing.B) {
	requireContains(b, measured(b, shell{}, "doctor", "-A", "--kubeconfig", fleet(b, 5000, 10)), "5000 healthy")
}
