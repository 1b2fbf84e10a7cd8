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

// isEncrypted reports whether a text holds a value that SOPS has encrypted, or the mask that `flux build` prints
// for one.
func isEncrypted(text string) bool {
	return strings.Contains(text, "ENC[AES256_GCM") || strings.Contains(text, "**SOPS**")
}

// variables are the variables of one Kustomization's postBuild.
type variables struct {
	// values holds each variable's value, or a placeholder if that is encrypted.
	values map[string]string
	// missingSources names the objects in substituteFrom that are not in the repository, and may set more variables.
	missingSources []string
	// always is set if Flux substitutes even when there is no variable.
	always bool
}

// readVariables reads a Kustomization's postBuild. find returns the object that a reference names, or nil.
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
			v.missingSources = append(v.missingSources, reference.Get("kind").Str()+" "+reference.Get("name").Text())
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

// substitute replaces the variables in an object's text, as kustomize-controller does.
//
// It calls noteUnknown for each variable whose value only the cluster knows. Such a variable gets its default, or a
// placeholder if it is encrypted or has no default. unset holds the variables that have no default and that nothing
// sets, not even in the cluster.
func (v variables) substitute(text string, noteUnknown func(name string)) (result string, unset []string, err error) {
	fluxSubstitutes := v.always || len(v.values)+len(v.missingSources) > 0
	if !fluxSubstitutes || !strings.Contains(text, "$") {
		return text, nil, nil
	}
	result, err = envsubst.Eval(text, func(name string) (string, bool) {
		value, isKnown := v.values[name]
		if isKnown && value != flux.Placeholder(name) {
			return value, true
		}
		lacksDefault := regexp.MustCompile(`\$\{#?` + regexp.QuoteMeta(name) + `([^\w:=-]|:[^=-])`).MatchString(text)
		if !isKnown && len(v.missingSources) == 0 {
			if lacksDefault {
				unset = append(unset, name)
			}
			return "", true
		}
		noteUnknown(name)
		if isKnown || lacksDefault {
			return flux.Placeholder(name), true
		}
		return "", true
	})
	return result, unset, err
}

// wholePlaceholders returns the placeholders that make up a whole value. A template treats such a value as true,
// although the real one may be false.
func wholePlaceholders(values map[string]any) (placeholders []string) {
	for _, text := range stringsIn(values) {
		if flux.IsPlaceholder(text) && !slices.Contains(placeholders, text) {
			placeholders = append(placeholders, text)
		}
	}
	return slices.Sorted(slices.Values(placeholders))
}

// withFalse returns the JSON values with false in place of the placeholders.
func withFalse(values []byte, placeholders ...string) []byte {
	for _, s := range placeholders {
		whole := regexp.MustCompile(`([:,\[])"` + s + `"([,\]}])`)
		// Two neighbours in a list share a comma, so one pass finds only every other one.
		for whole.Match(values) {
			values = whole.ReplaceAll(values, []byte("${1}false${2}"))
		}
	}
	return values
}
