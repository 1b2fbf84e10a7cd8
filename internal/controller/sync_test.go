package controller

import (
	"slices"
	"testing"
	"time"
)

// exact returns settings with a behavior, but without a tolerance or a window.
func exact(least, most int64) Settings {
	settings := Defaults(least, most)
	settings.HasBehavior = true
	settings.Up.Tolerance = 0
	settings.Down.Tolerance = 0
	settings.Down.Window = 0
	return settings
}

func pods(value int64, syncs time.Duration) Policy {
	return Policy{Value: value, Period: syncs * SyncPeriod}
}

func percent(value int64, syncs time.Duration) Policy {
	return Policy{Value: value, IsPercent: true, Period: syncs * SyncPeriod}
}

func TestCountsOverTime(t *testing.T) {
	const failure = -1
	for name, c := range map[string]struct {
		change      func(*Settings)
		first       int64
		asked, want []int64
	}{
		"the default policies add four pods or double": {
			func(*Settings) {},
			1, []int64{50, 50, 50, 50, 50, 1}, []int64{5, 10, 20, 40, 50, 1},
		},
		"no behavior goes to four pods or doubles": {
			func(s *Settings) { s.HasBehavior = false },
			1, []int64{50, 50, 50, 1}, []int64{4, 8, 16, 1},
		},
		"the scale-down window keeps the highest": {
			func(s *Settings) { s.Down.Window = 3 * SyncPeriod },
			5, []int64{9, 4, 7, 2, 2, 2, 2}, []int64{9, 9, 9, 7, 7, 2, 2},
		},
		"the scale-down window starts at the first count": {
			func(s *Settings) { s.Down.Window = 2 * SyncPeriod },
			5, []int64{1, 1, 1}, []int64{5, 5, 1},
		},
		"the scale-down window adds no pod": {
			func(s *Settings) { s.Down.Window = time.Hour },
			2, []int64{50, 1, 1}, []int64{6, 6, 6},
		},
		"without behavior it does": {
			func(s *Settings) {
				s.HasBehavior = false
				s.Down.Window = time.Hour
			},
			2, []int64{50, 1, 1}, []int64{4, 8, 16},
		},
		"the scale-up window keeps the lowest": {
			func(s *Settings) { s.Up.Window = 2 * SyncPeriod },
			2, []int64{6, 6, 4, 8, 7, 9, 3, 9}, []int64{2, 2, 4, 4, 7, 7, 3, 3},
		},
		"a failure neither fills nor stops a window": {
			func(s *Settings) { s.Down.Window = 3 * SyncPeriod },
			5, []int64{5, failure, failure, 1}, []int64{5, 5, 5, 1},
		},
		"pods in a period": {
			func(s *Settings) {
				s.Up.Policies = []Policy{pods(3, 2)}
				s.Down.Policies = []Policy{pods(2, 2)}
			},
			1, []int64{2, 9, 9, 9, 9, 9, 1, 1, 1}, []int64{2, 4, 5, 7, 8, 9, 6, 6, 4},
		},
		"a percentage rounds towards more change": {
			func(s *Settings) {
				s.Up.Policies = []Policy{percent(10, 1)}
				s.Down.Policies = []Policy{percent(10, 1)}
			},
			11, []int64{50, 50, 1, 1}, []int64{13, 15, 13, 11},
		},
		"a percentage of the count at the start of the period": {
			func(s *Settings) { s.Up.Policies = []Policy{percent(100, 2)} },
			4, []int64{6, 50, 50, 50}, []int64{6, 8, 12, 16},
		},
		"Max takes the larger change": {
			func(s *Settings) { s.Down.Policies = []Policy{pods(4, 1), percent(50, 1)} },
			20, []int64{1, 1, 1}, []int64{10, 5, 1},
		},
		"Min takes the smaller change": {
			func(s *Settings) {
				s.Up.Select = MinChange
				s.Down.Select = MinChange
				s.Down.Policies = []Policy{pods(4, 1), percent(50, 1)}
			},
			2, []int64{50, 50, 50, 1, 1, 1}, []int64{4, 8, 12, 8, 4, 2},
		},
		"growth is disabled": {
			func(s *Settings) { s.Up.Select = Disabled },
			5, []int64{9, 3}, []int64{5, 3},
		},
		"shrinking is disabled": {
			func(s *Settings) { s.Down.Select = Disabled },
			5, []int64{3, 9}, []int64{5, 9},
		},
		"a policy may undo a change in its period": {
			func(s *Settings) { s.Up.Policies = []Policy{pods(1, 4)} },
			10, []int64{2, 50}, []int64{2, 11},
		},
		"a policy misses a change that was overwritten": {
			func(s *Settings) { s.Up.Policies = []Policy{pods(1, 4)} },
			10, []int64{5, 2, 50}, []int64{5, 2, 6},
		},
		"the longest period keeps the changes": {
			func(s *Settings) {
				s.Up.Select = MinChange
				s.Up.Policies = []Policy{pods(3, 4), pods(1, 1)}
			},
			1, []int64{9, 9, 9, 9, 9}, []int64{2, 3, 4, 4, 5},
		},
		"a move to a bound uses up a policy, and is not undone": {
			func(s *Settings) {
				s.Min = 8
				s.Up.Select = MinChange
				s.Up.Policies = []Policy{pods(2, 2)}
			},
			1, []int64{50, 50, 50}, []int64{8, 8, 10},
		},
	} {
		t.Run(name, func(t *testing.T) {
			controller := Controller{Settings: exact(1, 100)}
			c.change(&controller.Settings)
			count := c.first
			var got []int64
			for i, asked := range c.asked {
				reading := Reading{Metric: queue, Value: float64(asked), Failed: asked == failure}
				now := time.Duration(i) * SyncPeriod
				count = controller.Sync(now, count, Pods{Ready: count}, []Reading{reading}).Count
				got = append(got, count)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestANewBehaviorDoesNotLookBackOnEarlierChanges(t *testing.T) {
	controller := Controller{Settings: exact(1, 100)}
	controller.HasBehavior = false
	controller.Sync(0, 2, Pods{Ready: 2}, []Reading{queue.at(50)})
	controller.HasBehavior = true
	controller.Up.Policies = []Policy{pods(1, 4)}
	if got := controller.Sync(SyncPeriod, 4, Pods{Ready: 4}, []Reading{queue.at(50)}).Count; got != 5 {
		t.Errorf("got %d, want 5", got)
	}
}

func TestEachStepHasItsReason(t *testing.T) {
	for name, c := range map[string]struct {
		count    int64
		window   time.Duration
		readings []Reading
		want     Step
	}{
		"one metric":         {4, 0, []Reading{queue.at(6)}, Step{6, ByMetric, 0, 6}},
		"the largest metric": {4, 0, []Reading{queue.at(5), cpu.at(75), queue.at(6)}, Step{6, ByMetric, 1, 6}},
		"no metric":          {4, 0, nil, Step{4, NoMetric, -1, 0}},
		"a failure":          {4, 0, []Reading{cpu.failed()}, Step{4, NoMetric, -1, 0}},
		"a failure and less": {4, 0, []Reading{cpu.failed(), queue.at(3)}, Step{4, NoMetric, -1, 0}},
		"a failure and rest": {4, 0, []Reading{cpu.failed(), queue.at(4)}, Step{4, ByMetric, 1, 4}},
		"a failure and more": {4, 0, []Reading{cpu.failed(), queue.at(5)}, Step{5, ByMetric, 1, 5}},
		"below the bounds":   {1, 0, []Reading{queue.at(5)}, Step{2, OutOfBounds, -1, 0}},
		"above the bounds":   {30, 0, []Reading{queue.at(5)}, Step{10, OutOfBounds, -1, 0}},
		"a window":           {4, time.Minute, []Reading{queue.at(3)}, Step{4, ByWindow, 0, 3}},
		"a policy":           {4, 0, []Reading{queue.at(50)}, Step{8, ByPolicy, 0, 50}},
		"the minimum":        {4, 0, []Reading{queue.at(0)}, Step{2, AtMinimum, 0, 0}},
		"the maximum":        {8, 0, []Reading{queue.at(50)}, Step{10, AtMaximum, 0, 50}},
		"no replicas":        {0, 0, []Reading{queue.at(5)}, Step{0, SwitchedOff, -1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			controller := Controller{Settings: exact(2, 10)}
			controller.Down.Window = c.window
			if got := controller.Sync(0, c.count, Pods{Ready: c.count}, c.readings); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestDefaultsMendTheBounds(t *testing.T) {
	for stated, want := range map[[2]int64][2]int64{{2, 5}: {2, 5}, {0, 5}: {1, 5}, {3, 0}: {3, 3}} {
		settings := Defaults(stated[0], stated[1])
		if got := [2]int64{settings.Min, settings.Max}; got != want {
			t.Errorf("%v became %v, want %v", stated, got, want)
		}
	}
}
