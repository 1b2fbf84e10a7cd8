//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpafix/hpafix/internal/schema"
	. "github.com/hpafix/hpafix/internal/testkit"
	"github.com/hpafix/hpafix/postrender"
)

// startChecker returns an API server with KEDA's own CRD and webhook, and with the tolerance of 1.35.
func startChecker(t *testing.T) *cluster {
	sharedLock.Lock()
	defer sharedLock.Unlock()
	c, address := startAPIServer(t, "current", "--feature-gates=HPAConfigurableTolerance=true"), freeAddresses(t, 1)[0]
	c.installCRDs(t, kedaCRDs)
	_, port, _ := strings.Cut(address, ":")
	c.start(t, tool("upstream", "keda-webhook"), "--kubeconfig="+c.kubeconfig, "--port="+port, "--cert-dir="+c.dir)
	c.kubectl(t, "create", "-f",
		Write(t, c.dir, "webhook.yaml", fmt.Appendf(nil, `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: keda}
webhooks:
  - name: vscaledobject.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://%s/validate-keda-sh-v1alpha1-scaledobject", caBundle: %s}
    rules: [{apiGroups: [keda.sh], apiVersions: [v1alpha1], operations: [CREATE], resources: [scaledobjects]}]
`, address, base64.StdEncoding.EncodeToString(Read(t, filepath.Join(c.dir, "cert.pem"))))))
	return c
}

// refusal creates an autoscaler under strict validation, and deletes it: KEDA checks less in a dry run.
func (c *cluster) refusal(t *testing.T, namespace string, object any) error {
	apiVersion := fmt.Sprint(At(object, "apiVersion"))
	kind, served := map[string]string{
		"autoscaling/v1": "HorizontalPodAutoscaler", "autoscaling/v2": "HorizontalPodAutoscaler",
		"keda.sh/v1alpha1": "ScaledObject",
	}[apiVersion]
	if !served || At(object, "kind") != kind {
		return errors.New("no client finds a resource for that kind")
	}
	body, err := json.Marshal(object)
	Must(t, err)
	path := fmt.Sprintf("/apis/%s/namespaces/%s/%ss", apiVersion, namespace, strings.ToLower(kind))
	err = c.RESTClient().Post().AbsPath(path).Param("fieldValidation", "Strict").SetHeader("Content-Type",
		"application/json").Body(body).Do(t.Context()).Error()
	if err == nil {
		Must(t, c.RESTClient().Delete().AbsPath(path, fmt.Sprint(At(object, "metadata.name"))).Do(t.Context()).Error())
	}
	return err
}

// withAnnotationsAsText modifies object.
func withAnnotationsAsText(t *testing.T, object any) any {
	annotations, _ := At(object, "metadata.annotations").(map[string]any)
	for name, value := range annotations {
		if len(children(value)) > 0 && strings.HasPrefix(name, "autoscaling.alpha.kubernetes.io/") {
			text, err := json.Marshal(value)
			Must(t, err)
			annotations[name] = string(text)
		}
	}
	return object
}

func TestEverySlipGetsTheClustersAnswer(t *testing.T) {
	t.Parallel()
	c, full := startChecker(t), objects(t, string(Read(t, filepath.Join(Root(), "testdata", "full.yaml"))))
	workload, err := json.Marshal(full[0])
	Must(t, err)
	renderer, err := postrender.New(postrender.Options{KubeVersion: "1.35"})
	Must(t, err)
	for i, whole := range full[1:] {
		t.Run(fmt.Sprint(i, "-", At(whole, "kind")), func(t *testing.T) {
			namespace, slips := c.newNamespace(t), slipsIn(whole)
			c.kubectl(t, "create", "-n", namespace, "-f", Write(t, t.TempDir(), "workload.json", workload))
			// The webhook is ready when it denies the one and admits the other.
			eventually(t, func() error {
				if err := c.refusal(t, namespace,
					slipsIn(full[4])["spec.minReplicaCount: deleted"]); !strings.Contains(fmt.Sprint(err), "denied") {
					return fmt.Errorf("KEDA has not spoken: %w", err)
				}
				return c.refusal(t, namespace, withAnnotationsAsText(t, whole))
			})
			slips["no slip"] = whole
			// Another word altogether makes it another kind of object, which is not hpafix's to check.
			maps.DeleteFunc(slips, func(_ string, slip any) bool {
				kind, _ := At(slip, "kind").(string)
				return kind != "" &&
					!strings.HasPrefix(strings.ToLower(kind), strings.ToLower(fmt.Sprint(At(whole, "kind"))))
			})
			refused := 0
			for _, name := range slices.Sorted(maps.Keys(slips)) {
				text, err := json.Marshal(withAnnotationsAsText(t, slips[name]))
				Must(t, err)
				result, err := renderer.Repair(postrender.File{
					Name: "in.yaml", Content: slices.Concat(text, []byte("\n---\n"), workload),
				})
				Must(t, err)
				refusal := c.refusal(t, namespace, slips[name])
				if refusal != nil {
					refused++
				}
				if fault := c.disagreement(t, namespace, result, refusal); fault != "" ||
					name == "no slip" && len(result.Findings) > 0 {
					t.Errorf("%s: %s %v", name, fault, result.Findings)
				}
			}
			t.Logf("%d slips, of which the cluster refuses %d", len(slips)-1, refused)
		})
	}
}

var saysRefused = regexp.MustCompile(`reject|refus|denie`)

func (c *cluster) disagreement(t *testing.T, namespace string, result *postrender.Result, refusal error) string {
	var found, left bool
	for _, f := range result.Findings {
		found, left = found || f.Severity != postrender.Info, left || f.Severity != postrender.Info && !f.Fixed
		if refusal == nil && saysRefused.MatchString(f.Problem) {
			return "the cluster accepts it, yet:"
		}
	}
	if refusal != nil && !found {
		return fmt.Sprintf("passed, but the cluster says: %v", refusal)
	}
	if file := result.Files[0]; !slices.Equal(file.Before, file.After) && (refusal == nil || !left) {
		if err := c.refusal(t, namespace, objects(t, string(file.After))[0]); err != nil {
			return fmt.Sprintf("of the repaired object, the cluster says: %v", err)
		}
	}
	return ""
}

func TestEveryFieldOfKEDAsCRDIsKnown(t *testing.T) {
	kinds := map[any]schema.Kind{
		"object": schema.Object, "array": schema.List, "string": schema.String, "integer": schema.Integer,
		"boolean": schema.Boolean, nil: schema.Quantity,
	}
	var compare func(path string, theirs any, ours *schema.Field)
	compare = func(path string, theirs any, ours *schema.Field) {
		kind, properties := kinds[At(theirs, "type")], children(At(theirs, "properties"))
		if At(theirs, "additionalProperties") != nil {
			kind = schema.Strings
		}
		if ours == nil || ours.Kind != kind || len(ours.Fields) != len(properties) {
			t.Errorf("%s is %s with the fields %v, and we have %+v", path, kind, slices.Sorted(maps.Keys(properties)),
				ours)
			return
		}
		if enum := At(theirs, "enum"); enum != nil && fmt.Sprint(enum) != fmt.Sprint(ours.Enum) {
			t.Errorf("%s may be %v, and we have %v", path, enum, ours.Enum)
		}
		if kind == schema.List {
			compare(path+"[]", At(theirs, "items"), ours.Item)
		}
		for name, property := range properties {
			compare(path+"."+name, property, ours.Get(name))
		}
	}
	compare("spec", At(objects(t, string(Read(t, kedaCRD)))[0],
		"spec.versions.0.schema.openAPIV3Schema.properties.spec"), schema.ScaledObject().Get("spec"))
}
