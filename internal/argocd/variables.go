package argocd

import (
	"errors"
	"os"
	"regexp"
	"strings"
)

var argoVariable = regexp.MustCompile(`\$(ARGOCD_\w+|\{ARGOCD_\w+\})`)

// An environment looks up the variables that the plugin was started with.
type environment func(name string) string

// expand replaces Argo CD's own variables. Any other $ may be part of a password, and stays.
func (getenv environment) expand(text string) (string, error) {
	// Some applications rely on $$ meaning $, and others on it staying $$, so neither choice is safe.
	if strings.Contains(text, "$$") {
		return "", errors.New(
			"$$ is ambiguous: spec.source.helm reads it as $, and earlier versions of this plugin kept $$")
	}
	return argoVariable.ReplaceAllStringFunc(text, func(variable string) string {
		name := strings.Trim(variable, "${}")
		// An application must not read the sidecar's own settings, such as a password.
		belongsToApplication := strings.HasPrefix(name, "ARGOCD_APP_") || strings.HasPrefix(name, "ARGOCD_ENV_")
		if !belongsToApplication || name == "ARGOCD_APP_PARAMETERS" {
			return ""
		}
		return getenv(name)
	}), nil
}

// expandStrictly is like expand, but refuses a $NAME that expand would keep and spec.source.helm would drop.
func (getenv environment) expandStrictly(text string) (string, error) {
	expanded, err := getenv.expand(text)
	if err != nil {
		return "", err
	}
	rest := argoVariable.ReplaceAllString(text, "")
	if os.Expand(rest, func(string) string { return "" }) != rest {
		return "", errors.New("it has a $NAME that is not one of Argo CD's variables, and spec.source.helm drops it")
	}
	return expanded, nil
}
