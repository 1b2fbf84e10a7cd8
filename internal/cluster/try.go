package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// WhyApplyFails returns why a server-side apply of an object fails, or "". It writes nothing.
func (c *Cluster) WhyApplyFails(ctx context.Context, o *scaling.Object) string {
	err := tryApply(ctx, c.resource(o.APIVersion(), o.Kind, o.Namespace), o.Object)
	// The release itself may create the object's namespace or CRD.
	if err == nil || apierrors.IsNotFound(err) {
		return ""
	}
	return err.Error()
}

func tryApply(ctx context.Context, resource dynamic.ResourceInterface, o *manifest.Object) error {
	body, err := json.Marshal(o.Root().Any())
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{
		DryRun: []string{metav1.DryRunAll}, FieldManager: "hpafix", Force: new(true), FieldValidation: "Strict",
	}
	_, err = resource.Patch(ctx, o.Get("metadata", "name").Text(), types.ApplyPatchType, body, options)
	return err
}

// A RefusedError is the API server's objection to the content of an object. It quotes none of the object's values,
// which may come from a Secret.
type RefusedError struct {
	Fault  Fault
	reason string
}

func (e *RefusedError) Error() string { return e.reason }

// A Fault is a kind of objection.
type Fault int

// The faults.
const (
	// WrongStructure is an unknown field, or a list with two items of one name. A client-side apply lets both pass.
	WrongStructure Fault = iota + 1
	// WrongType is a value such as a string where a number belongs.
	WrongType
	// WrongValue is a value that validation refuses, or a change to an immutable field.
	WrongValue
)

// TryServerSide applies an object of any kind in a dry run. The namespace is used if the object states none. The error
// is a RefusedError if the object is at fault.
func (c *Cluster) TryServerSide(ctx context.Context, o *manifest.Object, namespace string) error {
	resource, err := c.discover(ctx, o, namespace)
	if err == nil {
		err = tryApply(ctx, resource, o)
	}
	// The release itself may create the object's namespace or CRD.
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	if refused := asRefusal(err); refused != nil {
		return refused
	}
	return fmt.Errorf("the API server answered %s", cmp.Or(apierrors.ReasonForError(err), "with an error"))
}

// asRefusal returns the API server's objection to an object, or nil if the error has another cause.
func asRefusal(err error) *RefusedError {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus {
		return nil
	}
	if details := status.ErrStatus.Details; apierrors.IsInvalid(err) && details != nil {
		var causes []string
		for _, cause := range details.Causes {
			// A message reads "Invalid value: VALUE: why", or the like.
			kind, _, _ := strings.Cut(cause.Message, ":")
			causes = append(causes, cause.Field+": "+strings.ToLower(kind))
		}
		return &RefusedError{WrongValue, strings.Join(causes, "; ")}
	}
	// The message of a decoding error may quote the value, so it is not passed on. A webhook's error does not count,
	// because a webhook may answer another user differently.
	isMalformed := apierrors.IsBadRequest(err) || strings.Contains(err.Error(), "failed to convert new object")
	if isMalformed && !strings.Contains(err.Error(), "webhook") {
		return &RefusedError{WrongType, "it cannot be decoded, as with a quantity that is no number"}
	}
	// No status code marks an object that does not fit its schema, so look at the message.
	if !strings.Contains(err.Error(), "failed to create typed") {
		return nil
	}
	_, reason, _ := strings.Cut(err.Error(), "): ")
	fault := WrongType
	if strings.Contains(reason, "duplicate entries") || strings.Contains(reason, "not declared in schema") {
		fault = WrongStructure
	}
	// A wrong type reads "FIELD: expected TYPE, got VALUE", and the value may span many lines.
	reason, _, _ = strings.Cut(reason, ", got ")
	return &RefusedError{fault, strings.Join(strings.Fields(reason), " ")}
}

// discover asks the API server for the plural and the scope of an object's kind.
func (c *Cluster) discover(
	ctx context.Context, o *manifest.Object, namespace string,
) (dynamic.ResourceInterface, error) {
	kind := schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind())
	path := "/apis/" + o.APIVersion()
	if kind.Group == "" {
		path = "/api/" + o.APIVersion()
	}
	body, err := c.Get(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	var served metav1.APIResourceList
	if err := json.Unmarshal(body, &served); err != nil {
		return nil, err
	}
	for _, r := range served.APIResources {
		isSubresource := strings.Contains(r.Name, "/")
		if r.Kind != kind.Kind || isSubresource {
			continue
		}
		resource := c.Client.Resource(kind.GroupVersion().WithResource(r.Name))
		if !r.Namespaced {
			return resource, nil
		}
		return resource.Namespace(cmp.Or(o.Get("metadata", "namespace").Text(), namespace)), nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group}, kind.Kind)
}

// KeepsReplicas reports whether the API server holds a workload's count when a tool lowers it, as the policy in
// deploy/keep-replicas.yaml does. It asks for one pod less in a dry run. The policy treats that patch like any apply,
// because its field manager is not kubectl's.
func (c *Cluster) KeepsReplicas(ctx context.Context, id resid.ResId) (isKept bool, err error) {
	err = c.update(ctx, id, "try a lower count", func(w *Workload) error {
		fewer := w.Replicas() - 1
		body := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q}, "spec": {"replicas": %d}}`,
			w.live.GetResourceVersion(), fewer)
		options := metav1.PatchOptions{FieldManager: "hpafix", DryRun: []string{metav1.DryRunAll}}
		answer, err := c.objects(id).Patch(ctx, id.Name, types.MergePatchType, body, options)
		if err != nil {
			return err
		}
		isKept = (&Workload{answer}).Replicas() > fewer
		return nil
	})
	return isKept, err
}

// TrySecret returns an error if the user may not write a Secret in the release's namespace. It writes nothing.
func (c *Cluster) TrySecret(ctx context.Context, name string) error {
	secrets := c.resource("v1", kindSecret, c.Namespace)
	dryRun := []string{metav1.DryRunAll}
	secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kindSecret}}
	secret.SetName(name)
	_, err := secrets.Patch(ctx, name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun})
	if err != nil {
		// The Secret may not exist yet. If it does, the patch's error stands.
		_, createErr := secrets.Create(ctx, secret, metav1.CreateOptions{DryRun: dryRun})
		if !apierrors.IsAlreadyExists(createErr) {
			err = createErr
		}
	}
	if err == nil || apierrors.IsNotFound(err) { // The release itself may create the namespace.
		return nil
	}
	return c.explain("write Secret "+name+", which keeps hpafix's options", err)
}
