package apply_test

import (
	"testing"

	. "github.com/hpafix/hpafix/internal/apply"
)

var (
	lacking = Manifest{Exists: true}
	null    = Manifest{Exists: true, Replicas: Replicas{IsNull: true}}
)

func stating(count int64) Manifest { return Manifest{Exists: true, Replicas: Stated(count)} }

func running(count int64, owners Owners) Object {
	return Object{Exists: true, Replicas: count, Owners: owners}
}

func custom(o Object) Object {
	o.IsCustom = true
	return o
}

// Each row is what the real Helm and API server do.
func TestPredict(t *testing.T) {
	kept := running(6, Others)
	kept.IsKept = true
	for name, c := range map[string]struct {
		stored, coming Manifest
		live           Object
		how            Method
		want           Object
		conflicts      bool
	}{
		"client-side, the field goes": {stating(2), lacking, running(6, Others), ClientSide, running(1, Helm), false},
		"client-side, a null goes":    {null, lacking, running(6, Others), ClientSide, running(1, Helm), false},
		"client-side, never stated":   {lacking, lacking, running(6, Helm), ClientSide, running(6, Helm), false},
		"client-side, stated again": {
			stating(2), stating(2), running(6, Others), ClientSide, running(2, Helm), false,
		},
		"client-side, the running count": {
			lacking, stating(6), running(6, Others), ClientSide, running(6, Others), false,
		},
		"client-side, null": {null, null, running(6, Others), ClientSide, running(1, Helm), false},
		"custom, stated again": {
			stating(2), stating(2), custom(running(6, Others)), ClientSide, custom(running(6, Others)), false,
		},
		"custom, another count": {
			stating(2), stating(3), custom(running(6, Others)), ClientSide, custom(running(3, Helm)), false,
		},

		"server-side, Helm alone owns it": {lacking, lacking, running(6, Helm), ServerSide, running(1, 0), false},
		"server-side, scaled": {
			stating(2), lacking, running(6, Others), ServerSide, running(6, Others), false,
		},
		"server-side, nobody owns it": {stating(2), lacking, running(6, 0), ServerSide, running(6, 0), false},
		"server-side, handed over": {
			stating(2), lacking, running(2, Helm|Handover), ServerSide, running(2, Handover), false,
		},
		"server-side, stated after scaling": {
			lacking, stating(2), running(6, Others), ServerSide, running(2, Helm), true,
		},
		"server-side, stated over its own": {
			lacking, stating(2), running(6, Helm), ServerSide, running(2, Helm), false,
		},
		"server-side, null after scaling": {lacking, null, running(6, Others), ServerSide, running(1, Helm), true},
		"server-side, the running count": {
			lacking, stating(6), running(6, Others), ServerSide, running(6, Helm|Others), false,
		},

		"replaced without a count": {lacking, lacking, running(6, Others), Replace, running(1, Helm), false},
		"replaced with one":        {lacking, stating(2), running(6, Others), Replace, running(2, Helm), false},

		"created client-side":              {Manifest{}, lacking, Object{}, ClientSide, running(1, Helm), false},
		"created server-side":              {Manifest{}, lacking, Object{}, ServerSide, running(1, 0), false},
		"created server-side with a count": {Manifest{}, stating(4), Object{}, ServerSide, running(4, Helm), false},
		"deleted": {
			lacking, Manifest{}, custom(running(6, Helm)), ClientSide, custom(Object{}), false,
		},
		"kept": {lacking, Manifest{}, kept, ClientSide, kept, false},
		"in neither revision": {
			Manifest{}, Manifest{}, running(6, Helm), ClientSide, running(6, Helm), false,
		},
	} {
		if got := Predict(c.stored, c.coming, c.live, c.how); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		if got := Conflicts(c.coming, c.live, c.how); got != c.conflicts {
			t.Errorf("%s: conflicts: %v", name, got)
		}
	}
}

func TestPredictWhenScaled(t *testing.T) {
	deleting := running(6, Others)
	deleting.DeletesClaims = true
	for name, c := range map[string]struct {
		stored, coming Policy
		live           Object
		how            Method
		want           bool
	}{
		"set":                      {"", Delete, running(6, Others), ClientSide, true},
		"removed":                  {Delete, "", deleting, ClientSide, false},
		"never stated":             {"", "", deleting, ServerSide, true},
		"stated again":             {Retain, Retain, deleting, ClientSide, false},
		"custom, stated again":     {Retain, Retain, custom(deleting), ClientSide, true},
		"the same, server-side":    {Retain, Retain, custom(deleting), ServerSide, false},
		"custom, changed":          {Delete, Retain, custom(deleting), ClientSide, false},
		"replaced":                 {"", "", deleting, Replace, false},
		"replaced, with the field": {"", Delete, running(6, Others), Replace, true},
		"created":                  {"", Delete, Object{}, ServerSide, true},
		"created without it":       {Delete, Retain, Object{}, ServerSide, false},
	} {
		stored := Manifest{Exists: true, WhenScaled: c.stored}
		coming := Manifest{Exists: true, WhenScaled: c.coming}
		if got := Predict(stored, coming, c.live, c.how).DeletesClaims; got != c.want {
			t.Errorf("%s: deletes claims: %v", name, got)
		}
	}
}
