package upgrade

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
	release, err := engine.ReadRelease(engine.File{Name: "in", Content: []byte(text)}, "")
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
		scaleChange
		coming, deployed string
		pods             int64
		owners           owners
		need             need
		stop             string
	}{
		"the record states it":   {deployed: two, owners: scaled, need: adoption},
		"the record states null": {deployed: "replicas: null", need: adoption},
		"adopted":                {deployed: none, owners: handedOver, scaleChange: scaleChange{serverSide: true}},
		"Helm alone owns it": {deployed: none, owners: helms, scaleChange: scaleChange{serverSide: true},
			need: adoption},
		"the same, with no record": {owners: helms, scaleChange: scaleChange{serverSide: true}, need: adoption},
		"the same, client-side":    {owners: helms},
		"nobody owns it":           {scaleChange: scaleChange{serverSide: true}},
		"replaced":                 {scaleChange: scaleChange{Intent: helm.Intent{Replace: true}}, stop: "--force"},
		"replaced at one pod":      {scaleChange: scaleChange{Intent: helm.Intent{Replace: true}}, pods: 1},
		"null":                     {coming: "replicas: null", deployed: none, stop: "a null spec.replicas"},
		"records out of reach":     {scaleChange: scaleChange{historyUnknown: true}, stop: "HELM_DRIVER"},
		"it comes back": {
			coming: two, deployed: none, scaleChange: scaleChange{autoscaler: remains}, stop: "fall from 4",
		},
		"it comes back, no record": {coming: two, scaleChange: scaleChange{autoscaler: remains}, stop: "fall from 4"},
		"it comes back, higher": {coming: "replicas: 5", deployed: none,
			scaleChange: scaleChange{autoscaler: remains}},
		"it was always there": {coming: two, deployed: two, scaleChange: scaleChange{autoscaler: remains}},
		"turned off":          {coming: two, deployed: none, owners: handedOver},
		"turned off, server-side": {
			coming: two, deployed: none, owners: handedOver, scaleChange: scaleChange{serverSide: true}, need: handBack,
		},
		"turned off after scaling": {
			coming: two, deployed: none, owners: scaled, scaleChange: scaleChange{serverSide: true},
			stop: "--force-conflicts",
		},
		"turned off, forced": {
			coming: two, owners: scaled, scaleChange: scaleChange{
				serverSide: true, Intent: helm.Intent{ForceConflicts: true},
			},
		},
		"turned off, with a rollback": {
			coming: two, deployed: none, scaleChange: scaleChange{Intent: helm.Intent{RollsBack: true}},
			stop: "--atomic",
		},
	} {
		c.workload, c.live = deployment(t, c.coming), &cluster.Replicas{Count: cmp.Or(c.pods, 4), Owners: c.owners}
		if c.deployed != "" {
			c.scaleChange.deployed, c.hasHistory = deployment(t, c.deployed).Replicas(), true
		}
		need, err := c.check()
		if need != c.need || (err != nil) != (c.stop != "") || !strings.Contains(fmt.Sprint(err), c.stop) {
			t.Errorf("%s: got %v, %v", name, need, err)
		}
	}
}
