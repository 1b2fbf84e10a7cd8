package scaling

import "testing"

// The end-to-end suite sets the same model beside the real controller.
func TestController(t *testing.T) {
	c := Controller{Min: 1, Max: 20, Up: Direction{Tolerance: 0.1}, Down: Direction{Tolerance: 0.1}}
	for name, count := range map[string]struct{ got, want int64 }{
		"within the tolerance":          {c.Wants(4, 1.1), 4},
		"just past it":                  {c.Wants(4, 1.11), 5},
		"rounding keeps a pod":          {c.Wants(4, 0.76), 4},
		"until the others can carry it": {c.Wants(4, c.ShrinksAt(4)), 3},
		"unready pods count as idle":    {c.WantsOf(4, 1, 3.85), 4},
		"20% of headroom holds five":    {c.Holds(1 / 1.2), 5},
		"what drains reaches one":       {c.Holds(c.DrainsAt()), 1},
		"a load spreads":                {c.RestsAt(1, func(n int64) float64 { return 7.5 / float64(n) }), 8},
		"idle use does not":             {c.RestsAt(1, func(int64) float64 { return 1.2 }), 20},
	} {
		if count.got != count.want {
			t.Errorf("%s: %d pods, want %d", name, count.got, count.want)
		}
	}
}
