package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/usage"
)

// Nodes returns the allocatable cpu and memory of each node. It returns nil if the nodes cannot be listed, as under the
// view role.
func (c *Cluster) Nodes(ctx context.Context) (nodes []usage.Node) {
	err := c.each(ctx, "v1", "Node", "", metav1.ListOptions{}, func(o *unstructured.Unstructured) {
		node := usage.Node{}
		for _, name := range []string{scaling.CPU, scaling.Memory} {
			text, _, _ := unstructured.NestedString(o.Object, "status", "allocatable", name)
			amount, _ := scaling.ParseQuantity(text)
			node[name] = amount.AsApproximateFloat64()
		}
		nodes = append(nodes, node)
	})
	if err != nil {
		return nil
	}
	return nodes
}
