package upgrade

import (
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/manifest"
)

func TestThePlainConfigHidesTheCredentialsOfTriggers(t *testing.T) {
	info, err := manifest.Read("cluster",
		[]byte(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}, spec: {triggers: [
		{type: cpu, metadata: {value: "73"}}, {type: rabbitmq, metadata: {host: "amqp://user:hunter2@queue"}}]}}`),
		manifest.AnyKind)
	if err != nil {
		t.Fatal(err)
	}
	if text := neighboursAsText(info); strings.Contains(text, "hunter2") || !strings.Contains(text, "73") {
		t.Errorf("got %s", text)
	}
}
