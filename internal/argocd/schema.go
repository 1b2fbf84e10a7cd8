package argocd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
)

// CheckSchemas fails if a reference in a values schema leads out of the repository. Helm would fetch such a URL, or
// quote such a file in an error. Call it once the dependencies are built.
func (a Application) CheckSchemas() (err error) {
	if a.Template.IsOn("skip-schema-validation") {
		return nil
	}
	loaded, err := loader.Load(a.Template.Chart())
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(a.root)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	return repository{Root: root}.checkSchemas(loaded)
}

func (r repository) checkSchemas(c *chart.Chart) error {
	if err := r.checkReferences(c.Schema, chartScheme+":///values.schema.json", map[string]bool{}); err != nil {
		return fmt.Errorf("the schema of %s: %w; bundle what it refers to, or set the parameter skipSchemaValidation",
			c.ChartFullPath(), err)
	}
	for _, sub := range c.Dependencies() {
		if err := r.checkSchemas(sub); err != nil {
			return err
		}
	}
	return nil
}

// checkReferences checks a schema, and each file that it leads to.
func (r repository) checkReferences(schema []byte, address string, seen map[string]bool) error {
	seen[address] = true
	for _, ref := range externalReferences(schema, address) {
		if seen[ref.address] {
			continue
		}
		file, isFile := plainPath(ref.address)
		if !isFile || r.checkPath(file) != nil {
			return fmt.Errorf("the reference %q leads outside the repository, or to no file", ref.written)
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := r.checkReferences(text, ref.address, seen); err != nil {
			return err
		}
	}
	return nil
}

// plainPath returns the path of a file URL, unless some version of Helm might decode it to another path.
func plainPath(address string) (string, bool) {
	file, isFile := strings.CutPrefix(address, "file://")
	return file, isFile && !strings.ContainsAny(file, "%+?")
}
