package argocd

import (
	"strings"
	"testing"
)

func TestExternalReferences(t *testing.T) {
	short := strings.NewReplacer("'", `"`, "URL", "http://127.0.0.1:1/a.json",
		"DRAFT4", "'$schema': 'http://json-schema.org/draft-04/schema#'",
		"DRAFT7", "'$schema': 'http://json-schema.org/draft-07/schema#'")
	external := func(schema string) []reference {
		text := strings.ReplaceAll(short.Replace(schema), "'", `"`)
		return externalReferences([]byte(text), chartScheme+":///values.schema.json")
	}
	for name, schema := range map[string]string{
		"a fragment":             `{DRAFT7, '$id': 'URL', 'not': {'$id': '#/not', '$ref': '#/definitions/a'}}`,
		"its own id":             `{DRAFT7, '$id': 'URL#', 'not': {'$ref': 'URL#/definitions/a'}}`,
		"its own name":           `{'$ref': 'values.schema.json#/$defs/a'}`,
		"a bundle":               `{'$ref': 'URL', '$defs': {'a': {'$id': 'URL'}}}`,
		"a relative bundle":      `{DRAFT7, 'not': {'$ref': 'b/a.json'}, 'definitions': {'a': {'$id': 'b/a.json'}}}`,
		"a bundle under its id":  `{'$id': 'URL', '$ref': 'b.json', '$defs': {'b': {'$id': 'b.json', '$ref': 'URL'}}}`,
		"a draft":                `{'$ref': 'http://json-schema.org/draft-07/schema#'}`,
		"a URN":                  `{'$ref': 'urn:example:a'}`,
		"a property of the name": `{'properties': {'$ref': {'description': 'URL'}}}`,
		"no JSON":                `{'$ref': 'URL'`,
	} {
		if got := external(schema); len(got) > 0 {
			t.Errorf("%s: got %v, want none", name, got)
		}
	}
	for name, schema := range map[string]string{
		"a URL":                    `{'allOf': [{'$ref': 'URL#/a'}]}`,
		"a relative file":          `{'$ref': 'a.json'}`,
		"an escaped key":           `{'\u0024ref': 'URL'}`,
		"a dynamic reference":      `{'$dynamicRef': 'URL'}`,
		"a recursive reference":    `{'$recursiveRef': 'URL'}`,
		"a metaschema":             `{'not': {'$schema': 'URL'}}`,
		"data that is referred to": `{'$ref': '#/const', 'const': {'$ref': 'URL'}}`,
		"text after the schema":    `{'$ref': 'URL'} more`,
		"a huge number":            `{'$ref': 'URL', 'maximum': 1e999}`,
		"a sibling of its id":      `{'$id': 'URL', '$ref': 'b.json'}`,
		"an id with an anchor":     `{'$id': 'URL#a', '$ref': '#/b'}`,
		"an id in data":            `{'$ref': 'URL', 'examples': [{'$id': 'URL'}]}`,
		"an id in draft 4":         `{DRAFT4, '$id': 'URL', 'not': {'$ref': 'URL'}}`,
		"an id beside an old one":  `{'id': '', '$id': 'URL', 'not': {'$ref': 'URL'}}`,
		"an id beside a reference": `{DRAFT7, '$id': 'URL', '$ref': 'URL'}`,
		"an id in draft 7's $defs": `{DRAFT7, 'not': {'$ref': 'URL'}, '$defs': {'a': {'$id': 'URL'}}}`,
		"an id under a keyword":    `{'$ref': 'URL', '$defs': {'enum': {'$id': 'URL'}}}`,
		"an id with dots":          `{'$id': 'file:///a/../b', 'const': {'$ref': 'file:///a/../b'}}`,
		"an id like the chart's":   `{'$ref': '/a.json', '$defs': {'a': {'$id': 'chart:///a.json'}}}`,
		"a base that is unsure":    `{'not': {'$id': 'URL', '$ref': 'values.schema.json'}}`,
	} {
		if got := external(schema); len(got) != 1 {
			t.Errorf("%s: got %v, want one", name, got)
		}
	}
}
