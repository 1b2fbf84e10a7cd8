//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// bulkyChart returns the test chart with enough text for a record of 80 kB, the mean of public charts.
func bulkyChart(b *testing.B) string {
	dir := b.TempDir()
	Must(b, os.CopyFS(dir, os.DirFS(chart)))
	names, err := filepath.Glob(filepath.Join(Root(), "fixes", "*.go"))
	Must(b, err)
	var text []byte
	for _, name := range names {
		text = append(text, Read(b, name)...)
	}
	Write(b, dir, "bulk.txt", text[:135_000])
	return dir
}

// BenchmarkList lists 300 copies of a release whose options are in the first of its ten revisions.
func BenchmarkList(b *testing.B) {
	const releases = 300
	c := startAPIServer(b, "current")
	helm := tool("old", "helm")
	s := shell{}.with("KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+c.dir, "HELM_BIN="+helm)
	bulky := bulkyChart(b)
	s.run(b, hpafix, "install", "shop", bulky, exampleRequests)
	for range 9 {
		s.run(b, helm, "upgrade", "shop", bulky)
	}
	secrets := c.CoreV1().Secrets("default")
	history, err := secrets.List(b.Context(), metav1.ListOptions{LabelSelector: "owner=helm"})
	Must(b, err)
	for i := 1; i < releases; i++ {
		for _, record := range history.Items {
			labels := maps.Clone(record.Labels)
			labels["name"] = fmt.Sprint("shop-", i)
			name := strings.Replace(record.Name, "shop", labels["name"], 1)
			_, err := secrets.Create(b.Context(), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Type: record.Type, Data: record.Data,
			}, metav1.CreateOptions{})
			Must(b, err)
		}
	}

	command := []string{hpafix, "list", "-A", "--kubeconfig", c.kubeconfig}
	run := func(b *testing.B, want string) {
		if got := strings.Count(s.run(b, hpafix, command[1:]...), want); got != releases {
			b.Fatalf("%d releases have %q", got, want)
		}
		cost := measure(b, 3, command)[0]
		b.ReportMetric(cost.wallMilliseconds, "wall-ms")
		b.ReportMetric(cost.milliseconds, "ms")
		b.ReportMetric(cost.megabytes, "MB")
		b.ReportMetric(float64(len(history.Items[0].Data["release"]))/1000, "kB/record")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("left-behind", func(b *testing.B) { run(b, "requests cpu=100m") })
	// This is the worst case, since every record must be searched for a rollback's copy of the options.
	first := metav1.ListOptions{LabelSelector: "version=1"}
	Must(b, secrets.DeleteCollection(b.Context(), metav1.DeleteOptions{}, first))
	b.Run("pruned", func(b *testing.B) { run(b, "pruned") })
}
