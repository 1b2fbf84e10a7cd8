package postrender_test

import (
	"maps"
	"slices"
	"testing"

	. "github.com/hpafix/hpafix/internal/testkit"
)

// BenchmarkRepair is for profiling. The published figures come from .ci/bench,
// which measures whole processes.
func BenchmarkRepair(b *testing.B) {
	run := func(name string, input func(*testing.B) []byte) {
		b.Run(name, func(b *testing.B) {
			content := input(b)
			b.ReportAllocs()
			for b.Loop() {
				repair(b, withRequests, content)
			}
		})
	}
	for _, name := range []string{
		"reports/bitnami-apache-11.2.17", "reports/openstack-nova", "charts/kube-prometheus-stack-2026-none",
	} {
		run(name, func(b *testing.B) []byte { return Read(b, Corpus(b, name+".yaml")) })
	}
	for _, name := range slices.Sorted(maps.Keys(Shapes)) {
		run(name, func(b *testing.B) []byte {
			release, _ := Shapes[name](b, 1000)
			return release
		})
	}
}
