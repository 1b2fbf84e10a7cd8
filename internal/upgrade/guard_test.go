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
		needsAdoption    bool
		stop             string
	}{
		"the record states it":   {deployed: two, owners: scaled, needsAdoption: true},
		"the record states null": {deployed: "replicas: null", needsAdoption: true},
		"adopted":                {deployed: none, owners: handedOver, scaleChange: scaleChange{serverSide: true}},
		"Helm alone owns it": {deployed: none, owners: helms, scaleChange: scaleChange{serverSide: true},
			needsAdoption: true},
		"the same, with no record": {owners: helms, scaleChange: scaleChange{serverSide: true}, needsAdoption: true},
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
			coming: two, deployed: none, owners: handedOver, scaleChange: scaleChange{serverSide: true},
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
		},
		"the same, as a post-renderer": {
			coming: two, deployed: none, stop: "--atomic",
			scaleChange: scaleChange{Intent: helm.Intent{RollsBack: true}, isReadOnly: true},
		},
		"turned off by a post-renderer, server-side": {
			coming: two, deployed: none, owners: handedOver, stop: "--force-conflicts",
			scaleChange: scaleChange{serverSide: true, isReadOnly: true},
		},
		"a post-renderer, after scaling": {
			deployed: two, owners: scaled, scaleChange: scaleChange{serverSide: true, isReadOnly: true},
		},
		"parked": {coming: "replicas: 0", deployed: none, scaleChange: scaleChange{autoscaler: remains}},
	} {
		c.workload, c.live = deployment(t, c.coming), &cluster.Replicas{Count: cmp.Or(c.pods, 4), Owners: c.owners}
		if c.deployed != "" {
			c.scaleChange.deployed, c.hasHistory = deployment(t, c.deployed).Replicas(), true
		}
		needs, err := c.check()
		if needs != c.needsAdoption || (err != nil) != (c.stop != "") || !strings.Contains(fmt.Sprint(err), c.stop) {
			t.Errorf("%s: got %v, %v", name, needs, err)
		}
	}
}
