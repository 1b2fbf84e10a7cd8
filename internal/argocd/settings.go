package argocd

import (
	"fmt"
	"regexp"
	"strings"
)

// keyAndValue splits a setting where Helm does, at the first = that is not escaped.
var keyAndValue = regexp.MustCompile(`(?s)^((?:[^\\=]|\\.)*)=(.*)$`)

// setArguments turns entries of KEY=VALUE into arguments for one of Helm's --set flags.
// Its errors name an entry by its key or its number, since the value may be a password.
func setArguments(entries []string, convert func(value string) (string, error)) (arguments []string, _ error) {
	for i, entry := range entries {
		if entry == "" {
			continue
		}
		parts := keyAndValue.FindStringSubmatch(entry)
		if parts == nil {
			return nil, fmt.Errorf("entry %d is not KEY=VALUE", i+1)
		}
		key := parts[1]
		if argoVariable.MatchString(key) {
			return nil, fmt.Errorf("%s: spec.source.helm expands no variable in a key; write the key out", key)
		}
		value, err := convert(parts[2])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		arguments = append(arguments, escapeCommas(key)+"="+value)
	}
	return arguments, nil
}

// textValue returns the conversion for a value of --set or --set-string. It escapes commas, unless the value is
// a {list}.
func textValue(expand func(string) (string, error)) func(string) (string, error) {
	return func(value string) (string, error) {
		value, err := expand(value)
		if err != nil {
			return "", fmt.Errorf("%w; move this value to the parameter `values`, which is taken as written", err)
		}
		if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
			return value, nil
		}
		return escapeCommas(value), nil
	}
}

// fileValue returns the conversion for a value of --set-file.
func (r repository) fileValue(getenv environment) func(string) (string, error) {
	return func(entry string) (string, error) {
		name, err := r.locate(entry, getenv.expandStrictly)
		if err != nil {
			return "", err
		}
		file := r.onDisk(name)
		if err := r.checkPath(file); err != nil {
			return "", err
		}
		// Escape backslashes too, so that Helm reads exactly the path that was checked.
		return strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(file), nil
	}
}

// escapeCommas escapes each comma that is not escaped already.
func escapeCommas(text string) string {
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(text)
}
