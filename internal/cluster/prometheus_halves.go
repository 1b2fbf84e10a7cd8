package cluster

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// patience is how long queries are halved without any reply. It allows enough timeouts to get down to one item.
const patience = 10 * time.Minute

// A part is what one query asks for: some items, such as workloads, over some steps of time.
type part[T any] struct {
	items        []T
	first, steps int
}

// A size is the number of items and steps in a query.
type size struct{ items, steps int }

// inHalves reads a part, and halves it for as long as it is too large or too slow: first its items, and then its time.
func inHalves[T any](p *Prometheus, whole part[T], read func(part[T]) error) error {
	if time.Now().After(p.growAt) {
		p.largest = size{math.MaxInt, math.MaxInt}
	}
	hasTooManyItems := len(whole.items) > p.largest.items
	hasTooManySteps := whole.steps > p.largest.steps
	if !hasTooManyItems && !hasTooManySteps {
		began := time.Now()
		err := read(whole)
		if err == nil {
			return nil
		}
		if !p.mayHalve(size{len(whole.items), whole.steps}, time.Since(began), err) {
			return fmt.Errorf("cannot query Prometheus at %s: %w", p.name, err)
		}
		hasTooManyItems = len(whole.items) > 1
	}

	first := whole
	second := whole
	if hasTooManyItems {
		first.items = whole.items[:len(whole.items)/2]
		second.items = whole.items[len(first.items):]
	} else {
		first.steps = whole.steps / 2
		second.first += first.steps
		second.steps -= first.steps
	}
	if err := inHalves(p, first, read); err != nil {
		return err
	}
	return inHalves(p, second, read)
}

// mayHalve reports whether half of a failed query is worth trying. After a timeout it also limits the size of the next
// queries, for ten times as long as the failed one took.
func (p *Prometheus) mayHalve(failed size, took time.Duration, err error) bool {
	if failed == (size{1, 1}) || time.Now().After(p.giveUpAt) {
		return false
	}
	if !errors.Is(err, errTooSlow) {
		return errors.Is(err, errTooLarge)
	}
	p.growAt = time.Now().Add(10 * took)
	if failed.items > 1 {
		p.largest.items = (failed.items + 1) / 2
	} else {
		p.largest.steps = (failed.steps + 1) / 2
	}
	return true
}
