package flux

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

const kindSecret = "Secret"

// values merges a release's values as helm-controller does. secrets holds the strings that came from Secrets.
func (b *Build) values(r HelmRelease) (merged map[string]any, secrets []string, err error) {
	if err := r.Get("spec", "values").Expect(manifest.Map); err != nil {
		return nil, nil, err
	}
	inline, _ := r.Get("spec", "values").Any().(map[string]any)
	merged = map[string]any{}
	for _, reference := range r.Get("spec", "valuesFrom").Items() {
		text, err := b.referenced(reference, r.Namespace)
		name, isAbsent := reference.Get("kind").Str()+" "+sourceKey(reference, r.Namespace), errors.Is(err, errAbsent)
		switch {
		case isAbsent && reference.Get("optional").Any() == true:
			b.Unseen.add(unseenValues, name)
			continue
		// One value that only the cluster has is as good as an unknown variable.
		case (isAbsent || errors.Is(err, errEncrypted)) && reference.Get("targetPath").IsSet() && b.repository != nil:
			b.Unseen.add(unseenValues, name)
			text = placeholder(name + reference.Get("valuesKey").Text())
		case err != nil:
			return nil, nil, err
		}
		var layer any = text
		if path := reference.Get("targetPath").Text(); path != "" {
			// Flux merges the inline values in first, sharing their maps, so the path may write into them.
			merged = sizing.MergeValues(merged, inline)
			err = setPath(merged, path, text, reference.Get("literal").Any() == true)
		} else {
			var file map[string]any
			err = yaml.Unmarshal([]byte(text), &file)
			merged, layer = sizing.MergeValues(merged, file), file
		}
		if err != nil { // whose words would quote the text
			return nil, nil, fmt.Errorf("%s %s does not hold valid values", reference.Get("kind").Str(),
				reference.Get("name").Text())
		}
		if reference.Get("kind").Str() == kindSecret {
			secrets = append(secrets, stringsIn(layer)...)
		}
	}
	return sizing.MergeValues(merged, inline), secrets, nil
}

var errAbsent = errors.New("valuesFrom")

func (b *Build) referenced(reference manifest.Value, namespace string) (string, error) {
	o, err := b.find(reference, namespace)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errAbsent, err)
	}
	key := cmp.Or(reference.Get("valuesKey").Text(), "values.yaml")
	value := o.Get("stringData", key)
	if !value.Exists() {
		value = o.Get("data", key)
	}
	if !value.Exists() {
		return "", fmt.Errorf("%w: %s %s has no key %s", errAbsent, o.Kind(), identify(o).Name, key)
	}
	if err := b.checkPlain(o, []byte(value.Text())); err != nil || o.Kind() != kindSecret ||
		value.Parent().Key() != "data" {
		return value.Text(), err
	}
	decoded, err := base64.StdEncoding.DecodeString(value.Text())
	if err != nil {
		return "", fmt.Errorf("the key %s of Secret %s is not base64", key, identify(o).Name)
	}
	// Flux substitutes nothing in base64, but it does decrypt there.
	return string(decoded), b.checkPlain(o, []byte(strings.ReplaceAll(string(decoded), "$", "")))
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
