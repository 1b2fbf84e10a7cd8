package repository

import "sync"

// A cache computes each value once, however many goroutines wait for it. The zero value is empty.
type cache[K comparable, V any] struct{ results sync.Map }

func (c *cache[K, V]) get(key K, compute func() (V, error)) (V, error) {
	first, _ := c.results.LoadOrStore(key, sync.OnceValues(compute))
	return first.(func() (V, error))()
}
