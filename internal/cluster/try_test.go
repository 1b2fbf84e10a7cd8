package cluster

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestARefusalNamesItsFaultAndQuotesNoValue(t *testing.T) {
	typed := func(reason string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Code: 500, Message: "failed to create typed patch object (shop/login; /v1, Kind=Secret): " + reason,
		}}
	}
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "login",
		field.ErrorList{field.Invalid(field.NewPath("data"), "hunter2", "it is immutable")})
	for want, err := range map[RefusedError]error{
		{WrongType, ".stringData: expected map"}: typed(
			".stringData: expected map, got &{USER=a\nPASSWORD=hunter2\n}"),
		{WrongStructure, ".colour: field not declared in schema"}: typed(".colour: field not declared in schema"),
		{WrongStructure, "errors: .a: expected string"}: typed(
			"errors:\n  .a: expected string, got hunter2\n  .env: duplicate entries for key [name=\"A\"]"),
		{WrongType, "it cannot be decoded, as with a quantity that is no number"}: apierrors.NewBadRequest("hunter2"),
		{WrongValue, "data: invalid value"}:                                       invalid,
	} {
		if got := asRefusal(err); got == nil || *got != want {
			t.Errorf("%q gives %#v, want %#v", err, got, want)
		}
	}
	for _, err := range []error{
		apierrors.NewInternalError(errors.New("etcd is down")),
		apierrors.NewBadRequest(`admission webhook "policy" does not support dry run`),
	} {
		if got := asRefusal(err); got != nil {
			t.Errorf("%q is taken for a fault of the object: %v", err, got)
		}
	}
}
