package controller

import "testing"

func TestWants(t *testing.T) {
	settings := Defaults(5, 12)
	for ratio, want := range map[float64]int64{0: 0, 0.31: 4, 0.9: 10, 1.1: 10, 1.11: 12, 3: 30} {
		if got := settings.Wants(10, ratio); got != want {
			t.Errorf("a ratio of %v wants %d, not %d", ratio, got, want)
		}
	}
}

func TestTheCountMovesAtItsThresholds(t *testing.T) {
	const little = 0.001
	settings := Defaults(1, 100)
	for count := int64(2); count <= 50; count++ {
		shrinks := settings.ShrinksAt(count)
		if settings.Wants(count, shrinks) >= count || settings.Wants(count, shrinks+little) != count {
			t.Errorf("%d pods do not start to shrink at %v", count, shrinks)
		}
		grows := settings.GrowsAbove()
		if settings.Wants(count, grows) != count || settings.Wants(count, grows+little) <= count {
			t.Errorf("%d pods do not start to grow above %v", count, grows)
		}
	}
}

func TestDrainsAt(t *testing.T) {
	for _, least := range []int64{1, 2, 3, 20} {
		settings := Defaults(least, 40)
		ratio := settings.DrainsAt()
		if settings.Holds(ratio) != least || settings.Holds(ratio+0.001) == least {
			t.Errorf("the count does not start to return to %d at %v", least, ratio)
		}
	}
}

func TestHolds(t *testing.T) {
	settings := Defaults(2, 20)
	for ratio, want := range map[float64]int64{0: 2, 0.7: 3, 0.85: 6, 0.9: 20, 2: 20} {
		if got := settings.Holds(ratio); got != want {
			t.Errorf("a ratio of %v holds %d, want %d", ratio, got, want)
		}
	}
	settings.Down.Select = Disabled
	if got := settings.Holds(0); got != 20 {
		t.Errorf("a count that may not shrink holds %d, want 20", got)
	}
}

func TestExpected(t *testing.T) {
	for name, c := range map[string]struct {
		count    int64
		up, down SelectPolicy
		readings []Reading
		want     int64
	}{
		"no policy holds it":       {2, MinChange, Disabled, []Reading{queue.at(3), queue.at(15)}, 15},
		"no window holds it":       {10, Disabled, MaxChange, []Reading{queue.at(3)}, 3},
		"the maximum":              {10, MaxChange, MaxChange, []Reading{queue.at(50)}, 20},
		"the minimum":              {10, MaxChange, MaxChange, []Reading{queue.at(0)}, 2},
		"a failure":                {10, MaxChange, MaxChange, []Reading{queue.at(3), cpu.failed()}, 10},
		"a failure out of bounds":  {30, MaxChange, MaxChange, []Reading{cpu.failed()}, 20},
		"no growth":                {10, Disabled, MaxChange, []Reading{queue.at(15)}, 10},
		"no growth, out of bounds": {1, Disabled, MaxChange, []Reading{queue.at(15)}, 2},
		"no fall":                  {10, MaxChange, Disabled, []Reading{queue.at(3)}, 10},
		"no fall, out of bounds":   {30, MaxChange, Disabled, []Reading{queue.at(3)}, 20},
	} {
		t.Run(name, func(t *testing.T) {
			settings := Defaults(2, 20)
			settings.Up.Select = c.up
			settings.Down.Select = c.down
			if got := settings.Expected(c.count, Pods{Ready: c.count}, c.readings); got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
		})
	}
}
