package fixes

import "github.com/hpafix/hpafix/internal/finding"

var sharedVolume = Rule{
	Name:    "shared-volume",
	Summary: "Reports a ReadWriteOnce claim that all of a target's replicas would share.",
	Symptom: "New pods stay in `ContainerCreating` with `Multi-Attach error for volume`, or stay `Pending`.",
	Cause: "A ReadWriteOnce volume attaches to one node, and a ReadWriteOncePod volume to one pod, " +
		"but every replica mounts the same claim.",
	Skips: "A maximum of one replica and a StatefulSet's `volumeClaimTemplates` are fine. A claim is checked only " +
		"if it is in the input or in `--with`.",
	kind:  finding.SharedVolume,
	phase: finding.Diagnose,
	run:   eachAutoscaler(checkVolumes),
}

func checkVolumes(s *subject) {
	w := s.pods()
	_, most := s.Bounds()
	if w == nil || most.Count <= 1 {
		return
	}
	// A claim template takes the place of the volume with its name.
	perReplica := map[string]bool{}
	for _, template := range w.Get("spec", "volumeClaimTemplates").Items() {
		perReplica[template.Get("metadata", "name").Text()] = true
	}
	for _, volume := range w.Pod().Get("spec", "volumes").Items() {
		name := volume.Get("persistentVolumeClaim", "claimName")
		claim := s.pass.release.Find("PersistentVolumeClaim", w.Namespace, name.Text())
		isKnownClaim := name.IsSet() && claim != nil
		if !isKnownClaim || perReplica[volume.Get("name").Text()] {
			continue
		}
		modes := map[string]bool{}
		for _, mode := range claim.Get("spec", "accessModes").Items() {
			modes[mode.Str()] = true
		}
		const fix = "Use a ReadWriteMany volume, one claim a replica, or no persistence."
		switch {
		case modes["ReadWriteMany"] || modes["ReadOnlyMany"]:
		case modes["ReadWriteOncePod"]:
			s.report(finding.Error, name,
				"its replicas share the ReadWriteOncePod claim %s, so no second pod that %s adds can start.",
				claim.Name, s.Object).Advise(fix)
		case modes["ReadWriteOnce"]:
			s.report(finding.Warning, name,
				"its replicas share the ReadWriteOnce claim %s, so pods that %s adds cannot start on another node.",
				claim.Name, s.Object).Advise(fix)
		}
	}
}
