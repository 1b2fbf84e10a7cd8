package remembered

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/fixes"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/finding"
	. "github.com/hpafix/hpafix/internal/testkit"
)

func stored(t *testing.T, o config.Options) (*Record, []byte) {
	r, err := Of(o, nil)
	Must(t, err)
	secret, err := r.Secret("shop")
	Must(t, err)
	r, err = In("revision 1", append([]byte("kind: ConfigMap\ndata: {a: hpafix/options}\n---\n"), secret...))
	Must(t, err)
	return r, secret
}

func TestEachOptionIsRememberedByItself(t *testing.T) {
	const added = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}"
	r, secret := stored(t, config.Options{
		Requests: map[string]string{"cpu": "1"}, Add: []string{"a.yaml"}, Container: "app", Skip: []string{"bounds"},
		Chart:        filepath.Join(Root(), "testdata", "chart"),
		DropReplicas: "always", Only: []string{"replicas"}, With: []string{"a.yaml"}, KubeVersion: "1.29",
		Autoscalers: []fixes.Override{{Name: "web", Target: "shop", DropReplicas: "always"}},
		Files:       map[string][]byte{"a.yaml": []byte(added)},
	})
	if strings.Contains(string(secret), "hunter2") || !strings.Contains(string(secret), "kind: Secret") {
		t.Errorf("the record is %s", secret)
	}

	got, reused := r.Complete(config.Options{Requests: map[string]string{"memory": "1Gi"}},
		[]string{"--requests", "--skip"})
	_, err := engine.New(got, finding.Shell)
	Must(t, err)
	if string(got.Files[got.Add[0]]) != added || strings.Join(reused, " ") != "--add --chart --container autoscalers" {
		t.Errorf("reused %v, with the files %v", reused, got.Files)
	}
	again, _ := stored(t, got)
	if !reflect.DeepEqual(again.Add, r.Add) || !reflect.DeepEqual(again.Chart, r.Chart) {
		t.Error("a file changes from one revision to the next")
	}
	got.Files, got.Chart = nil, ""
	want := config.Options{
		Requests: map[string]string{"memory": "1Gi"}, Add: []string{"a.yaml (remembered)"}, Container: "app",
		Autoscalers: []fixes.Override{{Name: "web", Target: "shop"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestNoOptionsLeaveNoRecord(t *testing.T) {
	if _, secret := stored(t, config.Options{DropReplicas: "always"}); secret != nil {
		t.Errorf("got %s", secret)
	}
}

func TestARecordOfALaterVersionIsNotGuessedAt(t *testing.T) {
	secret, err := (&Record{Version: formatVersion + 1, Container: "app"}).Secret("shop")
	Must(t, err)
	if _, err := In("revision 1", secret); err == nil || !strings.Contains(err.Error(), "--config") {
		t.Errorf("got %v", err)
	}
}
