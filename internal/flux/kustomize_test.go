package flux

import (
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	. "github.com/hpafix/hpafix/internal/testkit"
)

func TestASchemaDoesNotOutliveItsBuild(t *testing.T) {
	disk := filesys.MakeFsInMemory()
	Must(t, disk.WriteFile("kustomization.yaml", []byte("{openapi: {path: schema.json}, resources: []}")))
	Must(t, disk.WriteFile("schema.json", []byte(`{"definitions": {}}`)))
	_, err := Kustomize(disk, ".")
	Must(t, err)
	if version := openapi.GetSchemaVersion(); strings.Contains(version, "custom") {
		t.Error(version)
	}
}
