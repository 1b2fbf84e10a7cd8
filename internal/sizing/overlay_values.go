package sizing

import (
	"slices"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/schema"
)

// checkValue returns an error for a value that the API server would refuse in any workload. No rule repairs
// these fields, so a mistake is an error.
func checkValue(v manifest.Value, field *schema.Field) error {
	switch {
	case !v.IsSet() && field.Required:
		return v.Errorf("is required")
	case !v.IsSet():
		return nil
	case field.Kind == schema.Object:
		return checkMap(v, field)
	case field.Kind == schema.List:
		return checkList(v, field)
	case field.Kind == schema.String:
		return checkString(v, field)
	case field.Kind == schema.IntOrString && v.Kind() == manifest.String:
		return checkString(v, field)
	}
	return checkInteger(v, field)
}

func checkMap(v manifest.Value, field *schema.Field) error {
	var known []string
	for _, inner := range field.Fields {
		known = append(known, inner.Name)
	}
	if err := v.ExpectFields(known...); err != nil {
		return err
	}
	for _, inner := range field.Fields {
		if err := checkValue(v.Get(inner.Name), inner); err != nil {
			return err
		}
	}
	return nil
}

func checkList(v manifest.Value, field *schema.Field) error {
	if err := v.Expect(manifest.List); err != nil {
		return err
	}
	if v.Len() == 0 && field.Required {
		return v.Errorf("is empty")
	}
	for _, item := range v.Items() {
		if !item.IsSet() {
			return item.Errorf("is null")
		}
		if err := checkValue(item, field.Item); err != nil {
			return err
		}
	}
	return nil
}

func checkString(v manifest.Value, field *schema.Field) error {
	if v.Kind() != manifest.String {
		return v.Errorf("is %s, not a string; put it in quotes", v.Kind())
	}
	if field.Enum != nil && !slices.Contains(field.Enum, v.Str()) {
		return v.Errorf("%w", manifest.Unknown("value", v.Str(), field.Enum))
	}
	if field.Check == nil {
		return nil
	}
	if reasons := field.Check(v.Str()); len(reasons) > 0 {
		return v.Errorf("%s", reasons[0])
	}
	return nil
}

func checkInteger(v manifest.Value, field *schema.Field) error {
	if v.Kind() != manifest.Number {
		return v.Errorf("is %s, not a whole number", v.Kind())
	}
	n, isWhole := v.Int()
	isInRange := n >= field.Min && n <= field.Max
	if !isWhole || !isInRange {
		return v.Errorf("must be a whole number from %d to %d", field.Min, field.Max)
	}
	return nil
}
