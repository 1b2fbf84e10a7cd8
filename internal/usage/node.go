package usage

// A Node is what one node can give to pods, by resource.
type Node map[string]float64
