package apply_test

import (
	"testing"

	. "github.com/hpafix/hpafix/internal/apply"
)

// left returns the result of a run of Helm. The last of the stored manifests is the newest revision, and deployed.
func left(live Object, stored ...Manifest) Result {
	s := upgrade(live, Manifest{}, stored...)
	return Result{Live: live, History: s.History, Base: s.Base, Newest: s.Base}
}

func failed(r Result) Result {
	r.HasFailed = true
	return r
}

func recreated(r Result) Result {
	r.WasCreated = true
	return r
}

func TestFinish(t *testing.T) {
	dead := scaled(lacking, broken(9))
	six, two := running(6, Others), running(2, Others)
	for name, c := range map[string]struct {
		before  Snapshot
		result  Result
		raiseTo int64
		edits   string
		differs bool
	}{
		"all is well":            {upgrade(six, adopted, adopted), left(six, adopted, adopted), 0, "", false},
		"the autoscaler has cut": {upgrade(six, adopted, adopted), left(two, adopted, adopted), 0, "", false},
		"below its minimum": {
			upgrade(six, adopted, adopted), left(running(1, Others), adopted, adopted), 0, "", true,
		},
		"woken, and not yet up": {
			upgrade(running(0, Helm), adopted, scaled(stating(0), working(2, 9))), left(running(1, Helm), adopted), 0,
			"", false,
		},
		"the chart's count": {
			upgrade(six, noted(adopted, 3), adopted), left(six, adopted, adopted), 0, "2: none (had 3)", false,
		},
		"the same, beside Retain": {
			upgrade(six, noted(adopted, 3), adopted),
			left(six, whenScaled(adopted, Delete), whenScaled(adopted, Delete)), 0,
			"1: none Retain, 2: none (had 3) Retain", false,
		},
		"it is noted already": {upgrade(six, noted(adopted, 3), adopted), left(six, noted(adopted, 3)), 0, "", false},
		"a starting count goes": {
			upgrade(Object{}, noted(adopted, 4)), recreated(left(running(4, Helm), scaled(stating(4), working(2, 9)))),
			0, "1: none (had 4), hand over", false,
		},
		"the chart's count stays": {
			upgrade(running(3, Helm), unadopted, unadopted), left(running(3, Helm), unadopted, unadopted), 0, "", false,
		},
		"never autoscaled": {
			upgrade(running(1, Helm), lacking, lacking), left(running(1, Helm), whenScaled(lacking, Delete)), 0, "",
			false,
		},

		"created with one pod": {
			upgrade(Object{}, noted(adopted, 6), adopted), recreated(left(running(1, Helm), noted(adopted, 6))), 6, "",
			false,
		},
		"a broken autoscaler": {upgrade(two, noted(dead, 5), adopted), left(two, noted(dead, 5)), 5, "", false},
		"within its maximum": {
			upgrade(two, noted(dead, 12), adopted), left(two, noted(dead, 12)), 9, "", false,
		},
		"it has enough":              {upgrade(six, noted(dead, 6), adopted), left(six, noted(dead, 6)), 0, "", false},
		"nothing is noted":           {upgrade(six, dead, adopted), left(two, dead), 6, "", false},
		"an unseen one may have cut": {with(upgrade(six, lacking, lacking), unseen), left(two, lacking), 0, "", false},
		"never from 0": {
			upgrade(two, noted(dead, 5), adopted), left(running(0, Others), noted(dead, 5)), 0, "", true,
		},
		"a stated count": {upgrade(custom(two), stating(8), stating(8)), left(custom(two), stating(8)), 8, "", false},
		"never lower":    {upgrade(two, stating(3), stating(2)), left(running(7, Others), stating(3)), 0, "", true},
		"unless KEDA has left it there": {
			upgrade(running(0, 0), noted(adopted, 3), underKEDA(adopted)), left(running(0, 0), noted(adopted, 3)), 3,
			"", false,
		},

		"it is gone":          {upgrade(six, adopted, adopted), left(Object{}, adopted), 0, "", false},
		"it has been renamed": {upgrade(six, Manifest{}, adopted), left(two, written(6), Manifest{}), 0, "", false},

		"a failed turn-off": {
			upgrade(six, stating(3), adopted), failed(left(six, written(6), stating(3))), 0, "", false,
		},
		"the same, rolled back": {
			with(upgrade(six, stating(3), adopted), atomically),
			failed(left(six, written(6), stating(3), written(6))), 0, "1: none, 3: none, hand over", false,
		},
		"a failure notes nothing": {
			upgrade(six, noted(adopted, 3), adopted), failed(left(two, adopted, adopted)), 0, "", false,
		},
		"back to a broken one": {with(upgrade(six, adopted, dead), atomically), failed(left(two, dead)), 6, "", false},
		"no rollback":          {upgrade(six, dead, dead), failed(left(two, dead)), 0, "", false},
		"back to a working one": {
			with(upgrade(six, adopted, adopted), atomically), failed(left(two, adopted)), 0, "", false,
		},
		"back to a stated count": {
			with(upgrade(six, stating(2), stating(2)), atomically), failed(left(two, stating(2))), 0, "", false,
		},
		"back, and parked": {
			with(upgrade(six, adopted, dead), atomically), failed(left(running(0, Others), dead)), 0, "", false,
		},
		"back, and created again": {
			with(upgrade(six, Manifest{}, adopted), atomically), recreated(failed(left(running(1, Helm), adopted))), 6,
			"", false,
		},
		"created by that rollback": {
			with(upgrade(Object{}, adopted, adopted), atomically),
			recreated(failed(left(running(1, Helm), noted(adopted, 4)))), 4, "", false,
		},

		"the way out": {
			with(upgrade(running(6, Handover), adopted, adopted), skipsReplicasRule),
			left(running(6, Handover|Others), adopted), 0, "hand back", false,
		},
		"which hands nothing over": {
			with(upgrade(six, adopted, adopted), skipsReplicasRule), left(running(6, Helm), adopted), 0, "", false,
		},
		"but not after its failure": {
			with(upgrade(six, adopted, adopted), skipsReplicasRule), failed(left(running(6, Handover), adopted)), 0, "",
			false,
		},
	} {
		ending := Finish(c.before, Decide(c.before, Deploy), c.result)
		edits := describe(ending.Edits)
		if ending.RaiseTo != c.raiseTo || edits != c.edits || ending.CountDiffers != c.differs {
			t.Errorf("%s: raises to %d, edits %q, differs %v", name, ending.RaiseTo, edits, ending.CountDiffers)
		}
	}
}

func TestFinishSaysIfClaimsAreStillDeleted(t *testing.T) {
	six := deleting(running(6, Others))
	for policy, want := range map[Policy]bool{Retain: true, Delete: false} {
		coming := whenScaled(adopted, policy)
		before := upgrade(six, coming, adopted)
		if got := Finish(before, Decide(before, Deploy), left(six, coming)).StillDeletesClaims; got != want {
			t.Errorf("%s: got %v", policy, got)
		}
	}
}
