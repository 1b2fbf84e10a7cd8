package flux

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// FirstVariable returns the first ${NAME} that Flux would substitute, or "".
func FirstVariable(text []byte) string {
	if found := regexp.MustCompile(`(?:^|[^$])\$\{([_a-zA-Z]\w*)`).FindSubmatch(text); found != nil {
		return "${" + string(found[1]) + "}"
	}
	return ""
}

// placeholderPrefix starts every placeholder. It is one lower-case word, so that it fits wherever a name does.
const placeholderPrefix = "hpafixvar"

// Placeholder returns the text that stands in for a value that only the cluster knows.
func Placeholder(name string) string {
	return fmt.Sprintf("%s%.2x", placeholderPrefix, sha256.Sum256([]byte(name)))
}

// HasPlaceholder reports whether a text holds a placeholder, even one that a template has put in upper case.
func HasPlaceholder(text string) bool {
	return strings.Contains(strings.ToLower(text), placeholderPrefix)
}

// IsPlaceholder reports whether a text is one placeholder and nothing else.
func IsPlaceholder(text string) bool {
	return len(text) == len(Placeholder("")) && strings.HasPrefix(text, placeholderPrefix)
}

// MayMatch reports whether withPlaceholders equals text for some values of its placeholders.
func MayMatch(withPlaceholders, text string) bool {
	placeholders := regexp.MustCompile(placeholderPrefix + `[0-9a-f]{4}`)
	pattern := placeholders.ReplaceAllString(regexp.QuoteMeta(withPlaceholders), ".*")
	matches, _ := regexp.MatchString("^"+pattern+"$", text) // A pattern that is not UTF-8 matches nothing.
	return matches
}
