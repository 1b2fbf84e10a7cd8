package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// parameters are the plugin's parameters. All but config stand for fields of spec.source.helm.
type parameters struct {
	releaseName string
	config      string

	values     string
	valueFiles []string
	set        []string
	setString  []string
	setFile    []string

	ignoreMissingValueFiles bool
	skipCRDs                bool
	skipTests               bool
	skipSchemaValidation    bool
}

// A parameter is an entry of spec.source.plugin.parameters.
type parameter struct {
	Name   string
	String *string
	Array  []string
	Map    map[string]string
}

// readParameters parses ARGOCD_APP_PARAMETERS. It refuses an entry that it cannot use, because ignoring the entry would
// deploy the chart without those values.
func readParameters(text string) (p parameters, _ error) {
	var list []parameter
	if json.Unmarshal([]byte(cmp.Or(text, "null")), &list) != nil {
		return p, errors.New("ARGOCD_APP_PARAMETERS is no list of parameters")
	}
	fields := map[string]any{
		"releaseName":             &p.releaseName,
		"values":                  &p.values,
		"config":                  &p.config,
		"valueFiles":              &p.valueFiles,
		"parameters":              &p.set,
		"stringParameters":        &p.setString,
		"fileParameters":          &p.setFile,
		"ignoreMissingValueFiles": &p.ignoreMissingValueFiles,
		"skipCrds":                &p.skipCRDs,
		"skipTests":               &p.skipTests,
		"skipSchemaValidation":    &p.skipSchemaValidation,
	}
	seen := map[string]bool{}
	for _, given := range list {
		field, isKnown := fields[given.Name]
		if !isKnown {
			names := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
			return p, fmt.Errorf("cannot use the parameter %q; the plugin takes %s", given.Name, names)
		}
		if seen[given.Name] {
			return p, fmt.Errorf("the parameter %q is repeated; merge its entries into one", given.Name)
		}
		seen[given.Name] = true
		if err := given.store(field); err != nil {
			return p, fmt.Errorf("cannot use the parameter %q: %w", given.Name, err)
		}
	}
	return p, nil
}

// store sets a field of parameters, if the entry has that field's type.
func (p parameter) store(field any) error {
	isString := p.Array == nil && p.Map == nil
	isArray := p.String == nil && p.Map == nil
	var text string
	if p.String != nil {
		text = *p.String
	}
	switch field := field.(type) {
	case *string:
		if !isString {
			return errors.New("it takes a string")
		}
		*field = text
	case *[]string:
		if !isArray {
			return errors.New("it takes an array")
		}
		*field = p.Array
	case *bool:
		isOn, err := strconv.ParseBool(cmp.Or(text, "false"))
		if !isString || err != nil {
			return errors.New(`it takes the string "true" or "false"`)
		}
		*field = isOn
	}
	return nil
}
