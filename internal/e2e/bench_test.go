//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// A cost is the median CPU time, median wall time and peak memory of a whole process.
type cost struct{ milliseconds, wallMilliseconds, megabytes float64 }

// measure runs the commands in turns, so that a busy machine slows them alike.
func measure(b *testing.B, rounds int, commands ...[]string) []cost {
	times, walls := make([][]time.Duration, len(commands)), make([][]time.Duration, len(commands))
	for range rounds {
		for i, command := range commands {
			cmd, wall := runWithInput(b, command)
			walls[i] = append(walls[i], wall)
			times[i] = append(times[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
	var costs []cost
	for i, command := range commands {
		costs = append(costs, cost{
			medianMilliseconds(times[i]), medianMilliseconds(walls[i]), peakMegabytes(b, command),
		})
	}
	return costs
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// runWithInput takes a command that ends in "<", FILE. Input and output are
// pipes, as under Helm: yq colours what it writes to /dev/null, at twice the cost.
func runWithInput(b *testing.B, command []string) (*exec.Cmd, time.Duration) {
	cmd := shell{}.command(command[0], command[1:]...)
	if i := slices.Index(command, "<"); i > 0 {
		cmd.Args, cmd.Stdin = cmd.Args[:i], bytes.NewReader(Read(b, command[i+1]))
	}
	cmd.Stdout, cmd.Stderr = io.Discard, io.Discard
	start := time.Now()
	Must(b, cmd.Run())
	return cmd, time.Since(start)
}

func peakMegabytes(b *testing.B, command []string) float64 {
	return underTime(b, func(time []string) { runWithInput(b, append(time, command...)) })
}

// underTime returns the peak megabytes of what run starts through GNU time. On Linux a
// child's peak starts at its parent's, and this test's is large.
func underTime(b *testing.B, run func(time []string)) float64 {
	report := filepath.Join(b.TempDir(), "peak")
	run([]string{tool("current", "time"), "--format=%M", "--output=" + report})
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(Read(b, report))), 64)
	Must(b, err)
	return kibibytes * 1024 / 1e6
}

func BenchmarkBesideYq(b *testing.B) {
	corpus := func(files ...string) func(*testing.B) []byte {
		return func(b *testing.B) (stream []byte) {
			for _, file := range files {
				stream = slices.Concat(stream, []byte("---\n"), Read(b, Corpus(b, file)))
			}
			return stream
		}
	}
	for _, c := range []struct {
		name   string
		stream func(*testing.B) []byte
		rounds int
	}{
		{"apache", corpus("reports/bitnami-apache-11.2.17.yaml"), 201},
		{"nova", corpus("reports/openstack-nova.yaml"), 41},
		{"prometheus+nova", corpus("charts/kube-prometheus-stack-2026-none.yaml", "reports/openstack-nova.yaml"), 11},
		{"1000-workloads", func(b *testing.B) []byte { return Workloads(b, 1000) }, 11},
	} {
		b.Run(c.name, func(b *testing.B) {
			input := Write(b, b.TempDir(), "release.yaml", c.stream(b))
			costs := measure(b, c.rounds, []string{hpafix, exampleRequests, "<", input},
				[]string{tool("current", "yq"), "del(.spec.replicas)", "<", input})
			for i, name := range []string{"hpafix", "yq"} {
				b.ReportMetric(costs[i].milliseconds, name+"-ms")
				b.ReportMetric(costs[i].wallMilliseconds, name+"-wall-ms")
				b.ReportMetric(costs[i].megabytes, name+"-MB")
			}
			b.ReportMetric(costs[1].milliseconds/costs[0].milliseconds, "times-faster")
			b.ReportMetric(costs[1].wallMilliseconds/costs[0].wallMilliseconds, "times-faster-wall")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkGrowth(b *testing.B) {
	counts := []int{300, 3000}
	for _, name := range slices.Sorted(maps.Keys(Shapes)) {
		b.Run(name, func(b *testing.B) {
			var commands [][]string
			for _, count := range counts {
				dir := b.TempDir()
				release, config := Shapes[name](b, count)
				commands = append(commands,
					[]string{
						hpafix, exampleRequests, "--config", Write(b, dir, "config.yaml", config), "<",
						Write(b, dir, "in.yaml", release),
					})
			}
			costs := measure(b, 5, commands...)
			for i, count := range counts {
				b.ReportMetric(costs[i].milliseconds, fmt.Sprint(count, "-ms"))
				b.ReportMetric(costs[i].megabytes, fmt.Sprint(count, "-MB"))
			}
			b.ReportMetric(costs[1].milliseconds/costs[0].milliseconds, "times-the-time")
			b.ReportMetric(0, "ns/op")
		})
	}
}
