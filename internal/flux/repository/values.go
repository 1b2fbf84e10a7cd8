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

// releaseValues are those of one release, as far as they can be read.
type releaseValues struct {
	merged map[string]any
	// secrets holds the strings that came from Secrets.
	secrets []string
	// doubts says what Flux may see otherwise, each with its remedy.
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
		v.lack(b, unseenSOPS, r.String())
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

func (v *releaseValues) lack(b *Build, kind blindSpot, name string) {
	b.Unseen.add(kind, name)
	v.doubts = append(v.doubts,
		fmt.Sprintf("some values of %s cannot be read; pass a copy with placeholder values in --with FILE", name))
}

func (v *releaseValues) noteUnset(b *Build, o *manifest.Object) {
	for _, name := range b.unset[o] {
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
	kind, path := reference.Get("kind").Str(), reference.Get("targetPath").Text()
	name := kind + " " + sourceKey(reference, namespace)
	o, text, err := b.referenced(reference, namespace)
	switch isAbsent := errors.Is(err, errAbsent); {
	case isAbsent && reference.Get("optional").Any() == true:
		if o == nil {
			b.Unseen.add(unseenValues, name)
		}
		return nil
	// One value that only the cluster has is as good as an unknown variable.
	case (isAbsent || isEncrypted(text)) && path != "":
		b.Unseen.add(unseenValues, name)
		text = flux.Placeholder(name + reference.Get("valuesKey").Text())
	case isAbsent:
		v.lack(b, unseenValues, name)
		return nil
	case err != nil:
		return err
	}
	v.noteUnset(b, o)
	var layer any = text
	if path != "" {
		// Flux merges the inline values in first, sharing their maps, so the path may write into them.
		v.merged = sizing.MergeValues(v.merged, inline)
		err = setPath(v.merged, path, text, reference.Get("literal").Any() == true)
	} else {
		var file map[string]any
		if err = yaml.Unmarshal([]byte(text), &file); isEncrypted(text) {
			v.lack(b, unseenSOPS, name)
			removeEncrypted(file)
			delete(file, "sops")
			err = nil
		}
		v.merged, layer = sizing.MergeValues(v.merged, file), file
	}
	if err != nil { // whose words would quote the text
		return fmt.Errorf("%s does not hold valid values", name)
	}
	if kind == kindSecret {
		v.secrets = append(v.secrets, stringsIn(layer)...)
	}
	return nil
}

// removeEncrypted reports whether it found any value under SOPS. A list goes whole.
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

// referenced returns errAbsent if the object or its key is missing. Only in the first case is the object nil.
func (b *Build) referenced(reference manifest.Value, namespace string) (o *manifest.Object, text string, err error) {
	if o, err = b.find(reference, namespace); err != nil {
		return nil, "", errAbsent
	}
	key := cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")
	value := o.Get("stringData", key)
	if !value.Exists() {
		value = o.Get("data", key)
	}
	switch text = value.Text(); {
	case !value.Exists():
		return o, "", errAbsent
	case o.Kind() != kindSecret || value.Parent().Key() != "data" || isEncrypted(text):
		return o, text, b.checkSubstituted(o, []byte(text))
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, "", fmt.Errorf("the key %s of Secret %s is not base64", key, flux.Identify(o).Name)
	}
	return o, string(decoded), nil
}

func setPath(values map[string]any, path, text string, isLiteral bool) error {
	isQuoted := len(text) > 0 && strings.ContainsRune(`'"`, rune(text[0])) && strings.HasSuffix(text, text[:1])
	switch {
	case isLiteral:
		return strvals.ParseLiteralInto(path+"="+text, values)
	case isQuoted:
		return strvals.ParseIntoString(path+"="+strings.Trim(text, `'"`), values)
	}
	return strvals.ParseInto(path+"="+text, values)
}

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
