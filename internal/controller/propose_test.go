package controller

import (
	"math"
	"testing"
)

var (
	cpu    = Metric{Kind: CPU, Target: 50, IsUtilization: true}
	memory = Metric{Kind: PerPod, Target: 50, IsUtilization: true}
	// queue asks for as many pods as it reads, unless that is within the tolerance.
	queue   = Metric{Kind: Total, Target: 1}
	latency = Metric{Kind: Value, Target: 100}
)

func (m Metric) at(value float64) Reading { return Reading{Metric: m, Value: value} }

func (m Metric) failed() Reading { return Reading{Metric: m, Failed: true} }

func TestPropose(t *testing.T) {
	const notComputed = -1
	tenMillicores := Metric{Kind: CPU, Target: 0.01}
	overRequest := Metric{Kind: CPU, Target: 200, IsUtilization: true}
	for name, c := range map[string]struct {
		count   int64
		pods    Pods
		reading Reading
		want    int64
	}{
		"at the upper tolerance":         {20, Pods{Ready: 20}, cpu.at(55), 20},
		"above the tolerance":            {20, Pods{Ready: 20}, cpu.at(56), 23},
		"at the lower tolerance":         {20, Pods{Ready: 20}, cpu.at(45), 20},
		"below the tolerance":            {20, Pods{Ready: 20}, cpu.at(44), 18},
		"a fraction of a percent":        {20, Pods{Ready: 20}, cpu.at(55.9), 20},
		"a percent with a float error":   {20, Pods{Ready: 20}, cpu.at(math.Nextafter(56, 0)), 23},
		"a fraction of a millicore":      {20, Pods{Ready: 20}, tenMillicores.at(0.0119), 20},
		"millicores divide evenly":       {1, Pods{Ready: 1}, tenMillicores.at(0.07), 7},
		"a millicore with a float error": {20, Pods{Ready: 20}, tenMillicores.at(math.Nextafter(0.012, 0)), 24},
		"idle":                           {4, Pods{Ready: 4}, cpu.at(0), 0},
		"a failure":                      {4, Pods{Ready: 4}, cpu.failed(), notComputed},
		"no target":                      {4, Pods{Ready: 4}, Metric{Kind: CPU}.at(1), notComputed},

		"cpu takes unready pods for idle":    {4, Pods{Ready: 2, Unready: 2}, cpu.at(105), 4},
		"cpu takes settling pods for idle":   {4, Pods{Ready: 2, Settling: 2}, cpu.at(105), 4},
		"cpu takes pending pods for idle":    {4, Pods{Ready: 2, Pending: 2}, cpu.at(105), 4},
		"cpu takes missing pods for idle":    {4, Pods{Ready: 2, Missing: 2}, cpu.at(105), 4},
		"cpu grows in spite of unready pods": {4, Pods{Ready: 2, Unready: 2}, cpu.at(150), 6},
		"cpu shrinks from the ready pods":    {6, Pods{Ready: 4, Unready: 1, Pending: 1}, cpu.at(25), 2},
		"cpu without a ready pod":            {2, Pods{Settling: 1, Unready: 1}, cpu.at(90), notComputed},
		"on target with missing pods":        {4, Pods{Ready: 2, Missing: 2}, cpu.at(50), 4},

		"a missing pod uses its request":  {10, Pods{Ready: 9, Missing: 1}, cpu.at(10), 4},
		"or a target above its request":   {10, Pods{Ready: 8, Missing: 2}, overRequest.at(0), 2},
		"or a target that is an amount":   {10, Pods{Ready: 8, Missing: 2}, tenMillicores.at(0), 2},
		"missing pods turn no fall round": {8, Pods{Ready: 2, Missing: 2, Pending: 4}, cpu.at(40), 8},

		"surplus pods count":                    {4, Pods{Ready: 8}, cpu.at(40), 7},
		"surplus idle pods turn no rise round":  {4, Pods{Ready: 4, Unready: 4}, cpu.at(80), 4},
		"surplus missing pods add no pod":       {4, Pods{Ready: 9, Missing: 1}, cpu.at(30), 4},
		"pods that were not made remove no pod": {10, Pods{Ready: 2, Unready: 1}, cpu.at(100), 10},

		"memory reads every running pod": {4, Pods{Ready: 2, Settling: 1, Unready: 1}, memory.at(100), 8},
		"memory takes pending for idle":  {4, Pods{Ready: 2, Pending: 2}, memory.at(105), 4},
		"memory without a running pod":   {2, Pods{Pending: 2}, memory.at(100), notComputed},

		"a total ignores readiness":           {4, Pods{Unready: 2, Pending: 2}, queue.at(8.5), 9},
		"a total within the tolerance":        {10, Pods{Ready: 10}, queue.at(11), 10},
		"a total keeps the pods that exist":   {8, Pods{Ready: 10}, queue.at(11), 10},
		"a total without pods":                {2, Pods{}, queue.at(3), 3},
		"a total in thousandths":              {1, Pods{Ready: 1}, Metric{Kind: Total, Target: 0.01}.at(0.07), 7},
		"a total with a float error":          {1, Pods{Ready: 1}, queue.at(math.Nextafter(3, 4)), 3},
		"a total beyond any count":            {1, Pods{Ready: 1}, queue.at(1e30), math.MaxInt32},
		"a value multiplies the serving pods": {6, Pods{Ready: 1, Settling: 1, Unready: 4}, latency.at(200), 4},
		"a value within the tolerance":        {6, Pods{Ready: 2, Unready: 4}, latency.at(110), 6},
		"a value in thousandths":              {1, Pods{Ready: 1}, Metric{Kind: Value, Target: 0.01}.at(0.07), 7},
		"a value without pods":                {2, Pods{}, latency.at(200), notComputed},
		"a value on target needs no pods":     {2, Pods{}, latency.at(100), 2},
	} {
		t.Run(name, func(t *testing.T) {
			settings := Defaults(1, 100)
			got, isComputed := settings.Propose(c.count, c.pods, c.reading)
			if !isComputed {
				got = notComputed
			}
			if got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
		})
	}
}

func TestEachDirectionHasItsTolerance(t *testing.T) {
	settings := Defaults(1, 100)
	settings.Up.Tolerance = 0
	settings.Down.Tolerance = 0.5
	for percent, want := range map[float64]int64{51: 11, 50: 10, 25: 10, 24: 5} {
		if got, _ := settings.Propose(10, Pods{Ready: 10}, cpu.at(percent)); got != want {
			t.Errorf("%v%% asks for %d, want %d", percent, got, want)
		}
	}
}
