package repository

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
)

func isEncrypted(text string) bool {
	return strings.Contains(text, "ENC[AES256_GCM") || strings.Contains(text, "**SOPS**")
}

// variables are those of one Kustomization's postBuild.
type variables struct {
	// values holds a placeholder for each that is encrypted.
	values map[string]string
	// missing names the objects that may hold more, and are not in the repository.
	missing []string
	// always is set if Flux substitutes even when there is no variable.
	always bool
}

// readVariables takes a function that returns the object that a reference names, or nil.
func readVariables(postBuild manifest.Value, find func(reference manifest.Value) *manifest.Object) variables {
	v := variables{values: map[string]string{}, always: postBuild.Get("substituteStrategy").Str() == "Always"}
	set := func(name, value string) {
		if isEncrypted(value) {
			value = flux.Placeholder(name)
		}
		v.values[name] = strings.ReplaceAll(value, "\n", "")
	}
	for _, reference := range postBuild.Get("substituteFrom").Items() {
		o := find(reference)
		if o == nil {
			v.missing = append(v.missing, reference.Get("kind").Str()+" "+reference.Get("name").Text())
			continue
		}
		for name, value := range o.Get("data").Fields() {
			if decoded, err := base64.StdEncoding.DecodeString(value.Text()); err == nil && o.Kind() == kindSecret {
				set(name, string(decoded))
			} else {
				set(name, value.Text())
			}
		}
		for name, value := range o.Get("stringData").Fields() {
			set(name, value.Text())
		}
	}
	for name, value := range postBuild.Get("substitute").Fields() {
		set(name, value.Text())
	}
	return v
}

// substitute does to an object's text what kustomize-controller does. It tells unknown of each variable whose
// value is out of sight, and takes one with a default at that. unset has those with no default that nothing can set.
func (v variables) substitute(text string, unknown func(name string)) (_ string, unset []string, err error) {
	fluxSubstitutes := v.always || len(v.values)+len(v.missing) > 0
	if !fluxSubstitutes || !strings.Contains(text, "$") {
		return text, nil, nil
	}
	substituted, err := envsubst.Eval(text, func(name string) (string, bool) {
		value, isKnown := v.values[name]
		if isKnown && value != flux.Placeholder(name) {
			return value, true
		}
		lacksDefault := regexp.MustCompile(`\$\{#?` + regexp.QuoteMeta(name) + `([^\w:=-]|:[^=-])`).MatchString(text)
		if !isKnown && len(v.missing) == 0 {
			if lacksDefault {
				unset = append(unset, name)
			}
			return "", true
		}
		unknown(name)
		if isKnown || lacksDefault {
			return flux.Placeholder(name), true
		}
		return "", true
	})
	return substituted, unset, err
}

// wholePlaceholders returns the placeholders that are a whole value. A template takes each for true, though it may
// be a switch that is off.
func wholePlaceholders(values map[string]any) (placeholders []string) {
	for _, text := range stringsIn(values) {
		if flux.IsPlaceholder(text) && !slices.Contains(placeholders, text) {
			placeholders = append(placeholders, text)
		}
	}
	return slices.Sorted(slices.Values(placeholders))
}

// withFalse returns values, as JSON, with false in the place of some placeholders.
func withFalse(values []byte, placeholders ...string) []byte {
	for _, s := range placeholders {
		values = regexp.MustCompile(`([:,\[])"`+s+`"([,\]}])`).ReplaceAll(values, []byte("${1}false${2}"))
	}
	return values
}
