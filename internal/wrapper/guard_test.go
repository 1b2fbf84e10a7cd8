package wrapper

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/scaling"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func deployment(t *testing.T, spec string) *scaling.Workload {
	text := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {" + spec + "}}"
	release, err := engine.ReadRelease(engine.File{Name: "in", Content: []byte(text)}, nil, "")
	Must(t, err)
	return release.Workloads[0]
}

func TestTheGuard(t *testing.T) {
	type owners = []metav1.ManagedFieldsEntry
	const none, two, remains = " ", "replicas: 2", "an HPA scales it"
	var (
		helms      = owners{{Manager: "helm"}}
		scaled     = owners{{Manager: "kube-controller-manager", Subresource: "scale"}}
		handedOver = owners{{Manager: scaling.HandoverManager}}
	)
	for name, c := range map[string]struct {
		count
		coming, deployed string
		pods             int64
		owners           owners
		need             need
		stop             string
	}{
		"the record states it":     {deployed: two, owners: scaled, need: adoption},
		"the record states null":   {deployed: "replicas: null", need: adoption},
		"adopted":                  {deployed: none, owners: handedOver, count: count{serverSide: true}},
		"Helm alone owns it":       {deployed: none, owners: helms, count: count{serverSide: true}, need: adoption},
		"the same, with no record": {owners: helms, count: count{serverSide: true}, need: adoption},
		"the same, client-side":    {owners: helms},
		"nobody owns it":           {count: count{serverSide: true}},
		"replaced":                 {count: count{Intent: helm.Intent{Replace: true}}, stop: "--force"},
		"replaced at one pod":      {count: count{Intent: helm.Intent{Replace: true}}, pods: 1},
		"null":                     {coming: "replicas: null", deployed: none, stop: "a null spec.replicas"},
		"records out of reach":     {count: count{historyUnknown: true}, stop: "HELM_DRIVER"},
		"it comes back": {
			coming: two, deployed: none, count: count{autoscaler: remains}, stop: "fall from 4",
		},
		"it comes back, no record": {coming: two, count: count{autoscaler: remains}, stop: "fall from 4"},
		"it comes back, higher":    {coming: "replicas: 5", deployed: none, count: count{autoscaler: remains}},
		"it was always there":      {coming: two, deployed: two, count: count{autoscaler: remains}},
		"turned off":               {coming: two, deployed: none, owners: handedOver},
		"turned off, server-side": {
			coming: two, deployed: none, owners: handedOver, count: count{serverSide: true}, need: handBack,
		},
		"turned off after scaling": {
			coming: two, deployed: none, owners: scaled, count: count{serverSide: true}, stop: "--force-conflicts",
		},
		"turned off, forced": {
			coming: two, owners: scaled, count: count{serverSide: true, Intent: helm.Intent{ForceConflicts: true}},
		},
		"turned off, with a rollback": {
			coming: two, deployed: none, count: count{Intent: helm.Intent{RollsBack: true}}, stop: "--atomic",
		},
	} {
		c.workload, c.live = deployment(t, c.coming), &cluster.Replicas{Count: cmp.Or(c.pods, 4), Owners: c.owners}
		if c.deployed != "" {
			c.count.deployed, c.hasHistory = deployment(t, c.deployed).Replicas(), true
		}
		need, err := c.judge()
		if need != c.need || (err != nil) != (c.stop != "") || !strings.Contains(fmt.Sprint(err), c.stop) {
			t.Errorf("%s: got %v, %v", name, need, err)
		}
	}
}
