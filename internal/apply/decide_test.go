package apply_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/hpafix/hpafix/internal/apply"
)

// The walk shows that the rule holds. These tests pin down how: which stop, question and edits each case gets.

func scaled(m Manifest, a Autoscaler) Manifest {
	m.Autoscaler = a
	return m
}

func underKEDA(m Manifest) Manifest {
	m.Autoscaler.WakesFromZero = true
	return m
}

func noted(m Manifest, removed int64) Manifest {
	m.Removed = removed
	return m
}

// written returns a manifest whose count hpafix has written into revision 1.
func written(count int64) Manifest {
	m := scaled(stating(count), working(2, 9))
	m.WrittenIn = 1
	return m
}

func whenScaled(m Manifest, policy Policy) Manifest {
	m.WhenScaled = policy
	return m
}

// retained returns a manifest whose Delete hpafix has changed.
func retained(m Manifest) Manifest {
	m.WhenScaled = Retain
	m.HadDelete = true
	return m
}

func deleting(o Object) Object {
	o.DeletesClaims = true
	o.HasClaims = true
	return o
}

var (
	// unadopted is the usual chart as plain Helm deploys it, and adopted is what hpafix makes of it.
	unadopted = scaled(stating(3), working(2, 9))
	adopted   = scaled(lacking, working(2, 9))
)

// upgrade returns the snapshot of one. The last of the stored manifests is the deployed revision.
func upgrade(live Object, coming Manifest, stored ...Manifest) Snapshot {
	s := Snapshot{Live: live, Coming: coming}
	for i, m := range stored {
		s.History = append(s.History, Revision{Number: i + 1, Manifest: m})
		s.Base = i + 1
		s.LastSuccess = i + 1
	}
	return s
}

// An option changes the command of a snapshot.
type option func(*Snapshot)

func serverSide(s *Snapshot)         { s.Method, s.RollbackMethod = ServerSide, ServerSide }
func force(s *Snapshot)              { s.Method = Replace }
func forceConflicts(s *Snapshot)     { s.ForceConflicts = true }
func atomically(s *Snapshot)         { s.IsAtomic = true }
func recordsUnreachable(s *Snapshot) { s.RecordsUnreachable = true }
func unseen(s *Snapshot)             { s.MayHaveAutoscaler = true }
func onlyFirstSucceeded(s *Snapshot) { s.LastSuccess = 1 }
func guess(s *Snapshot)              { s.IsGuess = true }
func skipsReplicasRule(s *Snapshot)  { s.SkipsReplicasRule = true }
func backToFirst(s *Snapshot)        { s.RollbackTo = 1 }
func remembers(most int64) option {
	return func(s *Snapshot) { s.Remembered = working(2, most) }
}

func with(s Snapshot, flags ...option) Snapshot {
	for _, set := range flags {
		set(&s)
	}
	return s
}

// describe spells edits as in "1: none (had 3), hand over".
func describe(edits Edits) string {
	var parts []string
	for _, r := range edits.Revisions {
		part := fmt.Sprint(r.Number, ": none")
		if r.Replicas.IsStated {
			part = fmt.Sprintf("%d: %d in %d", r.Number, r.Replicas.Count, r.WrittenIn)
		}
		if r.Removed != 0 {
			part += fmt.Sprintf(" (had %d)", r.Removed)
		}
		if r.HadDelete {
			part += " " + string(r.WhenScaled)
		}
		parts = append(parts, part)
	}
	for _, write := range []struct {
		isMade bool
		words  string
	}{
		{edits.HandOver, "hand over"}, {edits.Disown&Handover != 0, "hand back"},
		{edits.Disown&^Handover != 0, "disown"}, {edits.Retain, "retain"},
	} {
		if write.isMade {
			parts = append(parts, write.words)
		}
	}
	return strings.Join(parts, ", ")
}

func TestStops(t *testing.T) {
	six := running(6, Others)
	for name, c := range map[string]struct {
		Snapshot
		deploy, adopt, readOnly Stop
	}{
		"the record states it":     {upgrade(six, adopted, unadopted), NoStop, NoStop, NeedsEdits},
		"the same at one pod":      {upgrade(running(1, Helm), adopted, unadopted), NoStop, NoStop, NoStop},
		"without an autoscaler":    {upgrade(six, lacking, stating(6)), NoStop, NoStop, NeedsEdits},
		"another manager owns it":  {with(upgrade(six, adopted, unadopted), serverSide), NoStop, NoStop, NoStop},
		"Helm alone, with no base": {with(upgrade(running(6, Helm), adopted), serverSide), NoStop, NoStop, NeedsEdits},

		"--force": {
			with(upgrade(six, adopted, adopted), force), CannotPrevent, CannotPrevent, CannotPrevent,
		},
		"--force at one pod":  {with(upgrade(running(1, Helm), adopted, adopted), force), NoStop, NoStop, NoStop},
		"--force and a count": {with(upgrade(six, stating(2), stating(2)), force), NoStop, NoStop, NoStop},
		"null":                {upgrade(six, null, lacking), CannotPrevent, CannotPrevent, CannotPrevent},

		"no records": {
			with(upgrade(six, adopted), recordsUnreachable), NeedsRecords, NeedsRecords, NeedsRecords,
		},
		"no records at one pod": {with(upgrade(running(1, Helm), adopted), recordsUnreachable), NoStop, NoStop, NoStop},
		"no records, a count":   {with(upgrade(six, stating(2)), recordsUnreachable), NoStop, NoStop, NoStop},

		"a lower count comes back": {upgrade(six, unadopted, adopted), UndoesScaling, UndoesScaling, UndoesScaling},
		"the same, after hpafix's": {
			upgrade(six, unadopted, written(6)), UndoesScaling, UndoesScaling, UndoesScaling,
		},
		"the running count is back": {upgrade(running(3, Others), unadopted, adopted), NoStop, NoStop, NeedsEdits},
		"it was always there":       {upgrade(six, unadopted, unadopted), NoStop, NoStop, NoStop},
		"0 parks it":                {upgrade(six, scaled(stating(0), working(2, 9)), adopted), NoStop, NoStop, NoStop},
		"an autoscaler may be there": {
			with(upgrade(six, stating(3), lacking), unseen), UndoesScaling, UndoesScaling, UndoesScaling,
		},
		"the base's own explains it": {with(upgrade(six, stating(3), adopted), unseen), NoStop, NoStop, NeedsEdits},

		"turned off":              {upgrade(six, stating(3), adopted), NoStop, NoStop, NeedsEdits},
		"turned off, and readied": {upgrade(six, stating(3), written(3)), NoStop, NoStop, NoStop},
		"readied for fewer":       {upgrade(six, stating(7), written(6)), NoStop, NoStop, NeedsEdits},
		"readied before it scaled": {
			with(upgrade(six, stating(3), written(4)), atomically), NoStop, NoStop, NeedsEdits,
		},
		"turned off with one pod": {upgrade(six, stating(1), adopted), NoStop, NoStop, NoStop},
		"the same, --atomic":      {with(upgrade(six, stating(1), adopted), atomically), NoStop, NoStop, NeedsEdits},
		"never autoscaled":        {upgrade(six, stating(3), lacking), NoStop, NoStop, NoStop},
		"never autoscaled, --atomic": {
			with(upgrade(six, stating(3), lacking), atomically), NoStop, NoStop, NeedsEdits,
		},
		"turned on by the coming one": {upgrade(running(2, Helm), unadopted, lacking), NoStop, NoStop, NeedsEdits},
		"another owner spares a rollback": {
			with(upgrade(six, stating(6), adopted), serverSide), NoStop, NoStop, NoStop,
		},
		"but not Helm's own": {
			with(upgrade(six, stating(6), adopted), serverSide, atomically), NoStop, NoStop, NeedsEdits,
		},
		"adopted, --atomic": {with(upgrade(six, adopted, adopted), serverSide, atomically), NoStop, NoStop, NoStop},
		"--atomic restores the count": {
			with(upgrade(six, adopted, unadopted), serverSide, atomically), NoStop, NoStop, NeedsEdits,
		},
		"the same at one pod, --atomic": {
			with(upgrade(running(1, Others), adopted, unadopted), serverSide, atomically), NoStop, NoStop, NoStop,
		},
		"both state it, --atomic": {with(upgrade(six, stating(4), stating(3)), atomically), NoStop, NoStop, NoStop},

		"--atomic returns to an older revision": {
			with(upgrade(six, stating(6), adopted, stating(6)), atomically, onlyFirstSucceeded),
			NoStop, NoStop, NeedsEdits,
		},
		"which needs its count": {
			with(upgrade(six, adopted, stating(3), adopted), atomically, onlyFirstSucceeded), NoStop, NoStop, NoStop,
		},

		"a conflict": {
			with(upgrade(six, stating(2), stating(2)), serverSide), NeedsForceConflicts, NoStop, NeedsForceConflicts,
		},
		"a conflict, forced": {
			with(upgrade(six, stating(2), stating(2)), serverSide, forceConflicts), NoStop, NoStop, NoStop,
		},
		"a conflict with hpafix": {
			with(upgrade(running(6, Handover), stating(2), stating(6)), serverSide), NoStop, NoStop,
			NeedsForceConflicts,
		},
		"edits end the conflict": {
			with(upgrade(six, stating(3), adopted), serverSide), NeedsForceConflicts, NoStop, NeedsEdits,
		},
		"a null at no pod": {with(upgrade(running(0, Others), null, null), serverSide), NoStop, NoStop, NoStop},

		"a forgotten overlay": {
			with(upgrade(running(15, Others), adopted, adopted), remembers(20)), NoStop, NoStop, LacksOption,
		},
		"other options are remembered": {
			with(upgrade(running(15, Others), adopted, unadopted), remembers(9)), NoStop, NoStop, NeedsEdits,
		},
		"a lower maximum": {upgrade(running(15, Others), adopted, adopted), NoStop, NoStop, NoStop},

		"an HPA takes over at 0": {
			upgrade(running(0, Others), adopted, underKEDA(adopted)), NoStop, StrandsAtZero, StrandsAtZero,
		},
		"the same at one pod, from KEDA": {
			upgrade(running(1, Others), adopted, underKEDA(adopted)), NoStop, NoStop, NoStop,
		},
		"KEDA stays": {
			upgrade(running(0, Others), underKEDA(adopted), underKEDA(adopted)), NoStop, NoStop, NoStop,
		},
		"parked under an HPA":      {upgrade(running(0, Others), adopted, adopted), NoStop, NoStop, NoStop},
		"no autoscaler takes over": {upgrade(running(0, Others), lacking, underKEDA(adopted)), NoStop, NoStop, NoStop},

		"a hidden count": {upgrade(custom(running(3, Others)), stating(8), written(8)), NoStop, NoStop, NeedsEdits},
		"a hidden Retain": {
			upgrade(deleting(custom(six)), whenScaled(adopted, Retain), retained(adopted)), NoStop, NoStop, NeedsEdits,
		},
		"a Retain that hpafix did not hide": {
			upgrade(deleting(custom(six)), whenScaled(adopted, Retain), whenScaled(adopted, Retain)),
			NoStop, NoStop, NoStop,
		},
	} {
		// adopt does not see Helm's flags, and leaves a conflict to Helm.
		got := [3]Stop{
			Decide(c.Snapshot, Deploy).Stop, Decide(with(c.Snapshot, forceConflicts), Adopt).Stop,
			Decide(c.Snapshot, ReadOnly).Stop,
		}
		if want := [3]Stop{c.deploy, c.adopt, c.readOnly}; got != want {
			t.Errorf("%s: helm hpafix, adopt and the post-renderer got %v, want %v", name, got, want)
		}
	}
}

func TestRisksHaveTheirNumbers(t *testing.T) {
	six := running(6, Others)
	for want, s := range map[Risk]Snapshot{
		{Kind: ApplyFalls, From: 6, To: 1}:          upgrade(six, adopted, unadopted),
		{Kind: RollbackFalls, From: 4, To: 1}:       upgrade(six, stating(4), adopted),
		{Kind: RollbackFalls, From: 6, To: 4}:       with(upgrade(six, stating(3), written(4)), atomically),
		{Kind: RollbackStatesCount, From: 6, To: 3}: with(upgrade(six, adopted, unadopted), serverSide, atomically),
		{Kind: HelmMissesCount, From: 8, To: 6}:     upgrade(custom(six), stating(8), written(8)),
		{}:                                          with(upgrade(six, stating(4), stating(4), adopted), backToFirst),
	} {
		if got := Decide(s, ReadOnly).Risk; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestEdits(t *testing.T) {
	six := running(6, Others)
	parked := scaled(stating(0), working(2, 9))
	for name, c := range map[string]struct {
		Snapshot
		may    Rights
		want   string
		adopts bool
	}{
		"adoption": {
			upgrade(six, adopted, stating(4), unadopted, Manifest{}, parked, unadopted), Deploy,
			"2: none (had 3), 5: none (had 3), hand over", true,
		},
		"turning autoscaling on": {
			upgrade(running(4, Helm), adopted, stating(4)), Deploy, "1: none (had 4), hand over", true,
		},
		"only an old revision":   {upgrade(six, adopted, unadopted, adopted), Deploy, "1: none (had 3)", true},
		"a null":                 {upgrade(six, adopted, null), Deploy, "1: none, hand over", true},
		"the post-renderer":      {with(upgrade(six, adopted, unadopted), serverSide), ReadOnly, "", false},
		"the same, with a count": {upgrade(running(3, Handover), stating(3), stating(3)), ReadOnly, "", false},
		"handed over already": {
			upgrade(running(3, Helm|Handover), adopted, unadopted), Deploy, "1: none (had 3)", true,
		},
		"Helm is the only owner": {upgrade(running(6, Helm), adopted, adopted), Deploy, "hand over", true},
		"of one pod":             {upgrade(running(1, Helm), adopted, adopted), Deploy, "", false},
		"nothing to do":          {upgrade(six, adopted, adopted), Deploy, "", false},
		"never autoscaled":       {upgrade(six, lacking, whenScaled(lacking, Delete)), Deploy, "", false},
		"it does not run":        {upgrade(Object{}, adopted, unadopted), Deploy, "", false},
		"parked":                 {upgrade(running(0, Helm), adopted, parked), Deploy, "", false},
		"parked, then one pod":   {upgrade(running(1, Others), adopted, parked), Deploy, "", false},
		"parked, then scaled":    {upgrade(running(2, Others), adopted, parked), Deploy, "1: none, hand over", true},
		"KEDA wakes it": {
			upgrade(running(0, Helm), adopted, underKEDA(parked)), Deploy, "1: none, hand over", true,
		},
		"volumes": {
			upgrade(six, adopted, whenScaled(stating(4), Delete), whenScaled(adopted, Delete)), Deploy,
			"2: none Retain", false,
		},
		"without the right": {
			upgrade(six, adopted, whenScaled(adopted, Delete)), Rights{Owners: true, Records: true}, "", false,
		},
		"only the owners": {
			with(upgrade(six, adopted, unadopted), serverSide), Rights{Owners: true}, "hand over", true,
		},
		"a written count goes": {
			upgrade(six, adopted, noted(written(8), 3)), Deploy, "1: none (had 3), hand over", false,
		},
		"also with no autoscaler": {upgrade(six, lacking, written(8), lacking), Deploy, "1: none", false},
		"a guess spares it":       {with(upgrade(six, AssumedAutoscaled(), written(8)), guess), Adopt, "", false},
		"but not a copy of it": {
			with(upgrade(six, AssumedAutoscaled(), stating(3), written(8)), guess), Adopt,
			"2: none, hand over", false,
		},
		"a guess without any base": {
			with(upgrade(running(6, Helm), AssumedAutoscaled()), guess), Adopt, "hand over", true,
		},

		"the running count is written": {
			upgrade(running(6, Handover|Others), stating(3), stating(4), adopted), Deploy,
			"2: 6 in 2, hand back, disown", false,
		},
		"the coming one": {upgrade(running(6, Helm), stating(8), adopted), Deploy, "1: 8 in 1", false},
		"the minimum":    {upgrade(running(1, 0), stating(1), adopted), Deploy, "1: 2 in 1", false},
		"never 0":        {upgrade(running(0, 0), stating(0), lacking), Deploy, "1: 1 in 1", false},
		"the chart's own": {
			upgrade(running(2, 0), stating(2), noted(scaled(lacking, broken(9)), 5), noted(adopted, 5)), Deploy,
			"1: 5 in 1 (had 5), 2: 2 in 2 (had 5)", false,
		},
		"with Retain": {
			upgrade(running(6, 0), stating(3), whenScaled(adopted, Delete)), Deploy, "1: 6 in 1 Retain", false,
		},
		"a stale one":       {upgrade(six, stating(3), written(4), stating(3)), Deploy, "1: 6 in 1", false},
		"a fresh one":       {upgrade(running(6, 0), stating(3), written(6)), Deploy, "", false},
		"both state it":     {upgrade(running(3, Handover|Others), stating(3), stating(3)), Deploy, "hand back", false},
		"in no revision":    {upgrade(six, stating(6)), Deploy, "", false},
		"a custom resource": {upgrade(custom(running(3, 0)), stating(8), adopted), Deploy, "1: 9 in 1", false},
		"the same, by adopt": {
			upgrade(custom(running(3, 0)), stating(8), adopted, adopted), Adopt, "1: 8 in 1, 2: 9 in 2", false,
		},
		"whose count differs anyway": {upgrade(custom(running(9, 0)), stating(8), adopted), Adopt, "1: 9 in 1", false},
		"no custom resource":         {upgrade(running(3, 0), stating(8), adopted), Adopt, "1: 8 in 1", false},

		"Retain, which the edit hides": {
			upgrade(deleting(custom(six)), whenScaled(adopted, Retain), whenScaled(adopted, Delete)), Deploy,
			"1: none Retain, retain", false,
		},
		"the same, for the printed command": {
			upgrade(deleting(custom(six)), whenScaled(adopted, Retain), whenScaled(unadopted, Delete)), ReadOnly,
			"1: none (had 3) Retain, hand over, retain", false,
		},
		"a Retain that Helm sees": {
			upgrade(deleting(six), whenScaled(adopted, Retain), retained(adopted)), Deploy, "", false,
		},
		"a Retain of hpafix's": {
			with(upgrade(deleting(custom(six)), retained(adopted), retained(adopted), retained(adopted)), backToFirst),
			Deploy, "", false,
		},

		"a rename":                 {upgrade(running(6, 0), Manifest{}, adopted), Deploy, "1: 6 in 1", false},
		"the same, not autoscaled": {upgrade(running(6, 0), Manifest{}, lacking), Deploy, "", false},
		"the same, not running":    {upgrade(Object{}, Manifest{}, adopted), Deploy, "", false},
		"a rollback to a count": {
			with(upgrade(six, adopted, unadopted, adopted), backToFirst), Deploy, "1: none (had 3)", true,
		},
		"undoing a turn-off": {
			with(upgrade(running(3, Helm), adopted, written(6), stating(3)), backToFirst), Deploy,
			"1: none, 2: none (had 3), hand over", false,
		},
		"after a failed rename": {
			with(upgrade(six, adopted, unadopted, Manifest{}), backToFirst), Deploy, "1: 6 in 1 (had 3)", false,
		},
		"the same, server-side": {
			with(upgrade(six, adopted, adopted, Manifest{}), backToFirst, serverSide), Deploy, "", false,
		},
		"the same, with its count": {
			with(upgrade(six, stating(3), stating(3), Manifest{}), backToFirst), Deploy, "", false,
		},
		"an upgrade in that state": {upgrade(six, adopted, adopted, Manifest{}), Deploy, "", false},
		"a rollback that recreates": {
			with(upgrade(Object{}, adopted, adopted, Manifest{}), backToFirst), Deploy, "", false,
		},
	} {
		plan := Decide(c.Snapshot, c.may)
		if got := describe(plan.Edits); got != c.want || plan.Adopts != c.adopts {
			t.Errorf("%s: got %q, adopts %v; want %q", name, got, plan.Adopts, c.want)
		}
		writes := strings.Contains(c.want, "hand") || strings.Contains(c.want, "retain")
		if writes != plan.Edits.WritesWorkload() {
			t.Errorf("%s: writes the workload: %v", name, !writes)
		}
	}
}

func TestQuestionsAndNumbers(t *testing.T) {
	seven := deleting(running(7, Others))
	withoutClaims := seven
	withoutClaims.HasClaims = false
	outside := working(2, 4)
	outside.IsOutside = true
	off := whenScaled(stating(3), Delete)
	for name, c := range map[string]struct {
		Snapshot
		question         Question
		pods, lostClaims int64
	}{
		"turned off":        {upgrade(seven, off, adopted), TurnedOff, 3, 4},
		"with Retain":       {upgrade(seven, whenScaled(stating(3), Retain), adopted), TurnedOff, 3, 0},
		"with no claims":    {upgrade(withoutClaims, off, adopted), TurnedOff, 3, 0},
		"with as many pods": {upgrade(seven, stating(7), adopted), NoQuestion, 7, 0},
		"with more":         {upgrade(seven, whenScaled(stating(8), Delete), adopted), NoQuestion, 8, 0},
		"with none":         {upgrade(seven, whenScaled(stating(0), Delete), adopted), NoQuestion, 0, 7},
		"both state it":     {upgrade(seven, off, unadopted), NoQuestion, 3, 4},
		"never autoscaled":  {upgrade(seven, off, lacking), NoQuestion, 3, 4},
		"a lower maximum":   {upgrade(running(7, 0), scaled(lacking, working(2, 6)), adopted), LowerMaximum, 6, 0},
		"one that fits":     {upgrade(running(7, 0), scaled(lacking, working(2, 7)), adopted), NoQuestion, 7, 0},
		"one below a count": {
			upgrade(running(7, 0), scaled(stating(7), broken(6)), stating(7)), LowerMaximum, 6, 0,
		},
		"a count below that": {upgrade(running(7, 0), scaled(stating(3), broken(6)), stating(7)), NoQuestion, 3, 0},
		"a dip below the minimum": {
			upgrade(seven, scaled(off, working(7, 9)), unadopted), NoQuestion, 7, 4,
		},
		"one outside":      {upgrade(running(7, 0), scaled(lacking, outside), adopted), NoQuestion, 4, 0},
		"a higher minimum": {upgrade(running(2, 0), scaled(lacking, working(5, 9)), adopted), NoQuestion, 5, 0},
		"paused":           {upgrade(running(7, 0), AssumedAutoscaled(), adopted), NoQuestion, 7, 0},
		"a forgotten overlay": {
			with(upgrade(running(15, 0), adopted, adopted), remembers(10)), ForgottenOption, 9, 0,
		},
		"one that does not help": {with(upgrade(running(15, 0), adopted, adopted), remembers(9)), LowerMaximum, 9, 0},
		"a broken autoscaler": {
			upgrade(running(2, 0), noted(scaled(lacking, broken(9)), 5), adopted), NoQuestion, 5, 0,
		},
		"deleted": {upgrade(seven, Manifest{}, adopted), NoQuestion, 0, 0},
	} {
		plan := Decide(c.Snapshot, Deploy)
		if plan.Question != c.question || plan.After.Replicas != c.pods || plan.LostClaims != c.lostClaims {
			t.Errorf("%s: got question %d, %d pods and %d lost claims", name, plan.Question, plan.After.Replicas,
				plan.LostClaims)
		}
	}
}

func TestANewWorkloadStartsWithEnoughPods(t *testing.T) {
	for name, c := range map[string]struct {
		Snapshot
		may             Rights
		startWith, pods int64
	}{
		"the chart's count":  {upgrade(Object{}, noted(adopted, 4)), Deploy, 4, 4},
		"the minimum":        {upgrade(Object{}, adopted), Deploy, 2, 2},
		"the maximum":        {upgrade(Object{}, noted(adopted, 12)), Deploy, 9, 9},
		"without any bounds": {upgrade(Object{}, AssumedAutoscaled()), Deploy, 1, 1},
		"it states a count":  {upgrade(Object{}, unadopted), Deploy, 0, 3},
		"no autoscaler":      {upgrade(Object{}, lacking), Deploy, 0, 1},
		"it runs":            {upgrade(running(3, 0), noted(adopted, 4)), Deploy, 0, 3},
		"the post-renderer":  {upgrade(Object{}, noted(adopted, 4)), ReadOnly, 0, 2},
	} {
		if plan := Decide(c.Snapshot, c.may); plan.StartWith != c.startWith || plan.After.Replicas != c.pods {
			t.Errorf("%s: starts with %d, and ends with %d", name, plan.StartWith, plan.After.Replicas)
		}
	}
}

func TestEditsChangeOnlyTheOwnersThatTheyName(t *testing.T) {
	s := upgrade(running(6, Helm|Others), adopted)
	if got := s.With(Edits{HandOver: true, Disown: Others}).Live.Owners; got != Helm|Handover {
		t.Errorf("got %b", got)
	}
}
