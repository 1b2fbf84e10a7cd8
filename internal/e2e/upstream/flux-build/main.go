// Command flux-build prints what kustomize-controller would apply for the Kustomization on standard input, by
// Flux's own generator. It writes into the repository, whose top is its argument.
package main

import (
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := build(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func build(root string) error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var object unstructured.Unstructured
	if err := yaml.Unmarshal(text, &object); err != nil {
		return err
	}
	path, _, err := unstructured.NestedString(object.Object, "spec", "path")
	if err != nil {
		return err
	}
	dir := filepath.Join(root, path)
	if _, err := kustomize.NewGenerator(root, object).WriteFile(dir); err != nil {
		return err
	}
	built, err := kustomize.SecureBuild(root, dir, false)
	if err != nil {
		return err
	}
	if text, err = built.AsYaml(); err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}
