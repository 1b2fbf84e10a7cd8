package scaling

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// annotatedWords reads one of Helm's comma-separated annotations.
func (o *Object) annotatedWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(o.Annotation(name).Str()), func(r rune) bool {
		return r == ',' || r == ' '
	})
}

// IsHook is Object.IsHook for an object of any kind.
func IsHook(o *manifest.Object) bool {
	return o.Get("metadata", "annotations", "helm.sh/hook").Str() != ""
}

// IsHook reports whether Helm makes the object afresh at some event, and does not upgrade it.
func (o *Object) IsHook() bool { return o.hook }

// IsHelmTest reports whether the object exists only from a `helm test` on.
func (o *Object) IsHelmTest() bool {
	return o.IsHook() && !slices.ContainsFunc(o.annotatedWords("helm.sh/hook"), func(event string) bool {
		return !strings.HasPrefix(event, "test")
	})
}

// DeletedOnSuccess reports whether the object is a hook that Helm deletes once it has run.
func (o *Object) DeletedOnSuccess() bool {
	return o.IsHook() && slices.Contains(o.annotatedWords("helm.sh/hook-delete-policy"), "hook-succeeded")
}

// Lasts reports whether the object exists from the install on: it is no hook, or an install hook that Helm keeps.
func (o *Object) Lasts() bool {
	if !o.IsHook() {
		return true
	}
	events := o.annotatedWords("helm.sh/hook")
	runsOnInstall := slices.Contains(events, "pre-install") || slices.Contains(events, "post-install")
	return runsOnInstall && !o.DeletedOnSuccess()
}
