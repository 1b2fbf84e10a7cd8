package repository

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/flux"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

const kindSecret = "Secret"

// releaseValues are the values of one release, as far as they can be read.
type releaseValues struct {
	merged map[string]any
	// secrets holds the strings that came from Secrets.
	secrets []string
	// doubts holds the reasons why Flux may see other values, each with its remedy.
	doubts []string
}

// values merges a release's values as helm-controller does.
func (b *Build) values(r Release) (v releaseValues, err error) {
	if err := r.Get("spec", "values").Expect(manifest.Map); err != nil {
		return v, err
	}
	inline, _ := r.Get("spec", "values").Any().(map[string]any)
	if given := b.standIn(flux.KindHelmRelease, r.Namespace, r.Name); given != nil {
		plain, _ := given.Get("spec", "values").Any().(map[string]any)
		inline = sizing.MergeValues(inline, plain)
	}
	if removeEncrypted(inline) {
		v.noteUnreadable(b, unseenSOPS, r.String())
	}
	if r.Get("spec", "upgrade", "preserveValues").Any() == true {
		b.Unseen.add(unseenPreserved, r.String())
		v.doubts = append(v.doubts,
			"upgrade.preserveValues keeps values that only the cluster has; state them all, and remove that field")
	}
	v.merged = map[string]any{}
	v.noteUnset(b, r.Object)
	for _, reference := range r.Get("spec", "valuesFrom").Items() {
		if err := v.add(b, reference, r.Namespace, inline); err != nil {
			return v, err
		}
	}
	v.merged = sizing.MergeValues(v.merged, inline)
	return v, nil
}

// noteUnreadable records that some values in the named object cannot be read.
func (v *releaseValues) noteUnreadable(b *Build, kind blindSpot, name string) {
	b.Unseen.add(kind, name)
	v.doubts = append(v.doubts,
		fmt.Sprintf("some values of %s cannot be read; pass a copy with placeholder values in --with FILE", name))
}

// noteUnset records the variables in an object that nothing sets. It does not name a variable inside a Secret.
func (v *releaseValues) noteUnset(b *Build, o *manifest.Object) {
	for _, name := range b.unsetVariables[o] {
		if o.Kind() == kindSecret {
			name = "in Secret " + flux.Identify(o).Name
		}
		b.Unseen.add(unseenUnset, name)
		v.doubts = append(v.doubts, fmt.Sprintf(
			"nothing sets the variable %s; set it, give it a default, or write $$ if it is plain text", name))
	}
}

// add merges one entry of valuesFrom.
func (v *releaseValues) add(b *Build, reference manifest.Value, namespace string, inline map[string]any) error {
	kind := reference.Get("kind").Str()
	targetPath := reference.Get("targetPath").Text()
	name := kind + " " + sourceKey(reference, namespace)
	o, text, err := b.referencedValues(reference, namespace)
	isAbsent := errors.Is(err, errAbsent)
	isUnreadable := isAbsent || isEncrypted(text)
	switch {
	case isAbsent && reference.Get("optional").Any() == true:
		if o == nil {
			b.Unseen.add(unseenValues, name)
		}
		return nil
	case isUnreadable && targetPath != "":
		// A single value that only the cluster knows is treated like an unknown variable.
		b.Unseen.add(unseenValues, name)
		text = flux.Placeholder(name + reference.Get("valuesKey").Text())
	case isAbsent:
		v.noteUnreadable(b, unseenValues, name)
		return nil
	case err != nil:
		return err
	}
	v.noteUnset(b, o)
	var added any = text
	if targetPath != "" {
		// Flux merges the inline values in first, sharing their maps, so the path may write into them.
		v.merged = sizing.MergeValues(v.merged, inline)
		err = setPath(v.merged, targetPath, text, reference.Get("literal").Any() == true)
	} else {
		added, err = v.mergeFile(b, name, text)
	}
	if err != nil {
		// Leave out the parser's message, which would quote the values.
		return fmt.Errorf("%s does not hold valid values", name)
	}
	if kind == kindSecret {
		v.secrets = append(v.secrets, stringsIn(added)...)
	}
	return nil
}

// mergeFile merges the text of a values file, and returns its values. Of a file that SOPS has encrypted, it merges
// whatever can be read.
func (v *releaseValues) mergeFile(b *Build, name, text string) (map[string]any, error) {
	var values map[string]any
	err := yaml.Unmarshal([]byte(text), &values)
	if isEncrypted(text) {
		v.noteUnreadable(b, unseenSOPS, name)
		removeEncrypted(values)
		delete(values, "sops")
	} else if err != nil {
		return nil, err
	}
	v.merged = sizing.MergeValues(v.merged, values)
	return values, nil
}

// removeEncrypted deletes the values that SOPS has encrypted, and reports whether there were any. It deletes a whole
// list if any item is encrypted.
func removeEncrypted(values map[string]any) (found bool) {
	for key, value := range values {
		if inner, isMap := value.(map[string]any); isMap {
			found = removeEncrypted(inner) || found
		} else if slices.ContainsFunc(stringsIn(value), isEncrypted) {
			delete(values, key)
			found = true
		}
	}
	return found
}

var errAbsent = errors.New("not in the repository")

// referencedValues returns the object that an entry of valuesFrom names, and the text under its valuesKey. It returns
// errAbsent if either is missing, along with the object if only the key is.
func (b *Build) referencedValues(reference manifest.Value, namespace string) (*manifest.Object, string, error) {
	o, err := b.find(reference, namespace)
	if err != nil {
		return nil, "", errAbsent
	}
	key := cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")
	value := o.Get("stringData", key)
	if !value.Exists() {
		value = o.Get("data", key)
	}
	if !value.Exists() {
		return o, "", errAbsent
	}
	text := value.Text()
	isBase64 := o.Kind() == kindSecret && value.Parent().Key() == "data"
	if !isBase64 || isEncrypted(text) {
		return o, text, b.checkSubstituted(o, []byte(text))
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, "", fmt.Errorf("the key %s of Secret %s is not base64", key, flux.Identify(o).Name)
	}
	return o, string(decoded), nil
}

// setPath sets the value at a targetPath. As in helm-controller, a quoted text stays a string.
func setPath(values map[string]any, path, text string, isLiteral bool) error {
	isQuotedWith := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case isLiteral:
		return strvals.ParseLiteralInto(path+"="+text, values)
	case isQuotedWith(`'`), isQuotedWith(`"`):
		return strvals.ParseIntoString(path+"="+strings.Trim(text, `'"`), values)
	}
	return strvals.ParseInto(path+"="+text, values)
}

// stringsIn returns all strings in a YAML value, without the quotes and newlines around them.
func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{strings.Trim(value, "'\"\n")}
	case map[string]any:
		for _, inner := range value {
			all = append(all, stringsIn(inner)...)
		}
	case []any:
		for _, inner := range value {
			all = append(all, stringsIn(inner)...)
		}
	}
	return all
}
