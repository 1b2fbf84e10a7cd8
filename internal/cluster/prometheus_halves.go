package cluster

import (
	"errors"
	"fmt"
	"time"
)

// patience is how long queries are halved without any reply.
const patience = 5 * time.Minute

// A part is what one query asks for: some items, such as workloads, over some steps of time.
type part[T any] struct {
	items        []T
	first, steps int
}

// A size is the number of items and steps in a query.
type size struct{ items, steps int }

// inHalves reads a part, and halves it for as long as it is too large or too slow: first its items, and then its time.
func inHalves[T any](p *Prometheus, whole part[T], read func(part[T]) error) error {
	hasTooManyItems := len(whole.items) > p.largest.items
	hasTooManySteps := whole.steps > p.largest.steps
	if !hasTooManyItems && !hasTooManySteps {
		err := read(whole)
		if err == nil {
			return nil
		}
		if !p.mayHalve(size{len(whole.items), whole.steps}, err) {
			return fmt.Errorf("cannot query Prometheus at %s: %w", p.name, err)
		}
		hasTooManyItems = len(whole.items) > 1
	}

	first, second := whole, whole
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

// mayHalve reports whether half of a query that has failed is worth a try. After a timeout it also lowers the size of
// all later queries. A refusal does not, since it comes at once and may be due to one large item.
func (p *Prometheus) mayHalve(failed size, err error) bool {
	if failed == (size{1, 1}) || time.Now().After(p.giveUpAt) {
		return false
	}
	if !errors.Is(err, errTooSlow) {
		return errors.Is(err, errTooLarge)
	}
	if failed.items > 1 {
		p.largest.items = (failed.items + 1) / 2
	} else {
		p.largest.steps = (failed.steps + 1) / 2
	}
	return true
}
