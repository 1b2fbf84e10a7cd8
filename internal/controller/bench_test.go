package controller

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// restless returns a replay of a daily wave with noise, which rescales often.
func restless(days int, hasBehavior bool) Replay {
	const syncsInDay = int(24 * time.Hour / SyncPeriod)
	random := rand.New(rand.NewPCG(1, 2))
	demand := make([]float64, days*syncsInDay)
	var noise float64
	for i := range demand {
		if i%20 == 0 {
			noise = random.Float64()
		}
		demand[i] = 3 + 2*math.Sin(2*math.Pi*float64(i)/float64(syncsInDay)) + 2*noise
	}
	settings := Defaults(2, 40)
	settings.HasBehavior = hasBehavior
	return Replay{
		Settings: settings, Startup: Startup{Ready: 30 * time.Second, Settle: 15 * time.Second}, First: 2,
		Loads: []Load{{Metric: cpu, Demand: demand, IsShared: true, Request: 0.5, Limit: 1, Capacity: 0.5}},
	}
}

func BenchmarkReplay(b *testing.B) {
	for name, hasBehavior := range map[string]bool{"no behavior": false, "behavior": true} {
		b.Run(name, func(b *testing.B) {
			replay := restless(7, hasBehavior)
			b.ReportAllocs()
			for b.Loop() {
				replay.Run(nil)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(replay.Loads[0].Demand)), "ns/sync")
		})
	}
}
