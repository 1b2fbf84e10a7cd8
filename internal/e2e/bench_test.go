//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A cost is the median CPU time and peak memory of a whole process.
type cost struct{ milliseconds, megabytes float64 }

// measure runs the commands in turns, so that a busy machine slows them alike.
func measure(b *testing.B, rounds int, commands ...[]string) []cost {
	times := make([][]time.Duration, len(commands))
	for range rounds {
		for i, command := range commands {
			cmd := runWithInput(b, command)
			times[i] = append(times[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
	var costs []cost
	for i, command := range commands {
		slices.Sort(times[i])
		costs = append(costs, cost{times[i][rounds/2].Seconds() * 1000, peakMegabytes(b, command)})
	}
	return costs
}

// runWithInput takes a command that ends in "<", FILE as a shell would.
func runWithInput(b *testing.B, command []string) *exec.Cmd {
	cmd := shell{}.command(command[0], command[1:]...)
	if i := slices.Index(command, "<"); i > 0 {
		input, err := os.Open(command[i+1])
		Must(b, err)
		defer input.Close()
		cmd.Args, cmd.Stdin = cmd.Args[:i], input
	}
	Must(b, cmd.Run())
	return cmd
}

// peakMegabytes goes through GNU time, because on Linux a child's peak starts
// at its parent's, and this test's is large.
func peakMegabytes(b *testing.B, command []string) float64 {
	report := filepath.Join(b.TempDir(), "peak")
	runWithInput(b, append([]string{tool("current", "time"), "--format=%M", "--output=" + report}, command...))
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(Read(b, report))), 64)
	Must(b, err)
	return kibibytes * 1024 / 1e6
}

func BenchmarkBesidePeers(b *testing.B) {
	for _, c := range []struct {
		name   string
		files  []string
		rounds int
	}{
		{"apache", []string{"reports/bitnami-apache-11.2.17.yaml"}, 201},
		{"nova", []string{"reports/openstack-nova.yaml"}, 41},
		{"prometheus+nova", []string{"charts/kube-prometheus-stack-2026-none.yaml", "reports/openstack-nova.yaml"}, 7},
	} {
		b.Run(c.name, func(b *testing.B) {
			var stream []byte
			for _, file := range c.files {
				stream = slices.Concat(stream, []byte("---\n"), Read(b, Corpus(b, file)))
			}
			dir := b.TempDir()
			input := Write(b, dir, "release.yaml", stream)
			Write(b, dir, "kustomization.yaml", []byte(`resources: [release.yaml]
patches:
  - target: {kind: Deployment}
    patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {replicas: null}}"
`))
			costs := measure(b, c.rounds,
				[]string{hpafix, exampleRequests, "<", input},
				[]string{tool("current", "yq"), "del(.spec.replicas)", "<", input},
				[]string{tool("current", "kustomize"), "build", dir})
			for i, name := range []string{"hpafix", "yq", "kustomize"} {
				b.ReportMetric(costs[i].milliseconds, name+"-ms")
				b.ReportMetric(costs[i].megabytes, name+"-MB")
			}
			b.ReportMetric(min(costs[1].milliseconds, costs[2].milliseconds)/costs[0].milliseconds, "times-faster")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkGrowth(b *testing.B) {
	var commands [][]string
	counts := []int{300, 3000}
	for _, count := range counts {
		commands = append(commands, []string{hpafix, exampleRequests, "--container=app", Write(b, b.TempDir(), "release.yaml", Workloads(b, count))})
	}
	costs := measure(b, 11, commands...)
	for i, count := range counts {
		b.ReportMetric(costs[i].milliseconds, fmt.Sprint(count, "-ms"))
		b.ReportMetric(costs[i].megabytes, fmt.Sprint(count, "-MB"))
	}
	b.ReportMetric(costs[1].milliseconds/costs[0].milliseconds, "times-the-time")
	b.ReportMetric(costs[1].megabytes/costs[0].megabytes, "times-the-memory")
	program, err := os.Stat(hpafix)
	Must(b, err)
	b.ReportMetric(float64(program.Size())/1e6, "binary-MB")
	b.ReportMetric(0, "ns/op")
}
