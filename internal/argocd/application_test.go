package argocd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/testkit"
)

// read reads the chart in apps/shop with parameters in YAML. It returns Helm's flags, with paths from the chart.
func read(t *testing.T, sourcePath, parameters string) ([]string, error) {
	root := t.TempDir()
	dir := filepath.Join(root, "apps", "shop")
	testkit.Write(t, dir, "Chart.yaml", []byte("{apiVersion: v2, name: shop, version: 1.0.0}"))
	for _, name := range []string{"env/a.yaml", "env/b.yaml", "env/c.yaml", `x\,y=z`, "../common.yaml"} {
		testkit.Write(t, dir, name, nil)
	}
	testkit.Must(t, os.Symlink("env/a.yaml", filepath.Join(dir, "link.yaml")))
	var list []any
	testkit.Must(t, yaml.Unmarshal([]byte("["+parameters+"]"), &list))
	text, err := json.Marshal(list)
	testkit.Must(t, err)
	variables := map[string]string{
		"ARGOCD_APP_NAME": "b", "ARGOCD_APP_SOURCE_PATH": sourcePath, "ARGOCD_APP_PARAMETERS": string(text),
	}
	application, err := Read(dir, func(name string) string { return variables[name] })
	short := strings.NewReplacer(dir+"/", "", root, "", `"`, "")
	var flags []string
	for _, arg := range application.Template.Args() {
		isOfNoInterest := strings.HasSuffix(arg, "=") || arg == "--values=/dev/fd/3" || arg == "--"
		if strings.HasPrefix(arg, "--") && !isOfNoInterest {
			flags = append(flags, short.Replace(strings.TrimPrefix(arg, "--")))
		}
	}
	return flags, err
}

const ignoring = "{name: ignoreMissingValueFiles, string: 'true'}, "

func array(name, entries string) string { return fmt.Sprintf("{name: %s, array: [%s]}", name, entries) }

func TestParametersBecomeFlags(t *testing.T) {
	for parameters, want := range map[string]string{
		array("valueFiles", "env/c.yaml, 'env/[ac]*'"):            "values=env/c.yaml values=env/a.yaml",
		array("valueFiles", "'env/[ab].yaml', env/a.yaml"):        "values=env/b.yaml values=env/a.yaml",
		array("valueFiles", "'env/b*', 'env/[ab]*'"):              "values=env/b.yaml values=env/a.yaml",
		array("valueFiles", "env/b.yaml, /apps/shop/env/b.yaml"):  "values=env/b.yaml",
		array("valueFiles", "link.yaml, env/a.yaml"):              "values=env/a.yaml",
		array("valueFiles", "'env/${ARGOCD_APP_NAME}.yaml'"):      "values=env/b.yaml",
		ignoring + array("valueFiles", "x, 'no/*', env/a.yaml"):   "values=env/a.yaml",
		ignoring + array("valueFiles", "'env/{a,b}.yaml'"):        "",
		array("parameters", `'a={1,2}', '', 'b\={=1,2}'`):         `set=a={1,2} set=b\={=1\,2}`,
		array("parameters", "a=x$ARGOCD_APP_PARAMETERS"):          "set=a=x",
		array("stringParameters", "'a=1,$ARGOCD_APP_NAME', b=5$"): `set-string=a=1\,b set-string=b=5$`,
		array("fileParameters", `'a=x\,y=z'`):                     `set-file=a=x\\\,y=z`,
		array("fileParameters", "'b,c=../common.yaml'"):           `set-file=b\,c=/apps/common.yaml`,
		"{name: skipTests, string: 'true'}":                       "skip-tests=true",
		"{name: skipSchemaValidation, string: 'true'}":            "skip-schema-validation=true",
		"{name: skipTests, string: 'false'}, {name: skipCrds}":    "",
	} {
		flags, err := read(t, "apps/shop", parameters)
		testkit.Must(t, err)
		crds := slices.Index(flags, "include-crds=true")
		if crds < 0 {
			t.Fatalf("%s: the CRDs are left out", parameters)
		}
		if got := strings.Join(slices.Delete(flags, crds, crds+1), " "); got != want {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
	}
	flags, err := read(t, "apps/shop", "{name: skipCrds, string: 'true'}")
	if err != nil || len(flags) > 0 {
		t.Errorf("skipCrds: got %v and %v, want no flags", flags, err)
	}
}

func TestParametersThatAreRefused(t *testing.T) {
	for parameters, want := range map[string]string{
		"{name: values}, {name: values}":                `"values" is repeated`,
		"{name: values, array: []}":                     "it takes a string",
		"{name: parameters, map: {a: b}}":               "it takes an array",
		"{name: skipCrds, string: 'yes'}":               `"true" or "false"`,
		"{name: skipCrds, array: ['true']}":             `"true" or "false"`,
		array("parameters", "a=hunter$$2"):              "move this value to the parameter `values`",
		array("parameters", "a=1, hunter2"):             "entry 2 is not KEY=VALUE",
		array("parameters", "$ARGOCD_APP_NAME=hunter2"): "expands no variable in a key",
		array("stringParameters", "a=hunter$$2"):        "$$ is ambiguous",
		array("stringParameters", "a=hunter$2"):         "drops it",
		array("fileParameters", "a=../../../x"):         "outside the repository",
		ignoring + array("fileParameters", "a=x"):       "file does not exist",
		array("valueFiles", "x"):                        "file does not exist",
		array("valueFiles", "'no/*'"):                   "file does not exist",
		ignoring + array("valueFiles", "'env/['"):       "syntax error in pattern",
		ignoring + array("valueFiles", "'/../*'"):       "outside the repository",
		ignoring + array("valueFiles", "$values/x"):     "refers to another source",
		ignoring + array("valueFiles", "'secrets://x'"): "reads no URL",
		ignoring + array("valueFiles", "env/a$X.yaml"):  "drops it",
	} {
		_, err := read(t, "apps/shop", parameters)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s: got %q, want %q and no value", parameters, got, want)
		}
	}
}

func TestALeadingSlashIsTheRootWhenOnlyAPartIsSent(t *testing.T) {
	flags, err := read(t, "team/apps/shop", array("valueFiles", "/team/apps/common.yaml"))
	if err != nil || !slices.Contains(flags, "values=/apps/common.yaml") {
		t.Errorf("got %v and %v", flags, err)
	}
	_, err = read(t, "team/apps/shop", ignoring+array("valueFiles", "/apps/common.yaml"))
	if !strings.Contains(fmt.Sprint(err), "outside the repository") {
		t.Errorf("got %v for a file that was not sent", err)
	}
}
