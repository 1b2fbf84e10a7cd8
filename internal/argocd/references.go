package argocd

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// This file finds the references in a schema that could make Helm read a file or a URL.
//
// Helm has had two validators of JSON Schema, and they differ in rare cases. So every object is searched for
// references, and an $id counts only where both honour it. The file uses no validator, because linking one into hpafix
// would slow the start of every run.

// chartScheme is the URL scheme that this package gives to a chart's own schema. Helm resolves a relative reference in
// that schema against the root of the disk, so such a reference must not be mistaken for a file of the repository.
const chartScheme = "chart"

var (
	// knownDraft matches the values of $schema that no version of Helm fetches.
	knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)
	// builtIn matches the values of $ref that no version of Helm fetches.
	builtIn = regexp.MustCompile(`^(urn:|http://json-schema\.org/draft-0[467]/schema$)`)
	// The older validator overlooks the $id of a definition that has one of these names.
	reservedNames = []string{"const", "enum", "properties", "patternProperties", "dependencies"}
)

// A reference points at a file of JSON Schema.
type reference struct {
	// written is the reference as the schema spells it.
	written string
	// address is the file's URL. It is empty if the validators might disagree on it.
	address string
}

// A schemaFile collects the references of one file, and the addresses that it gives to its own parts.
type schemaFile struct {
	references   []reference
	ownAddresses []string
}

// externalReferences returns the references for which Helm might load another file.
func externalReferences(text []byte, address string) []reference {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return nil // Helm decodes it the same way, and reports the fault.
	}
	file := schemaFile{ownAddresses: []string{address}}
	file.walk(root, nil, address, "")
	return slices.DeleteFunc(file.references, func(r reference) bool {
		return slices.Contains(file.ownAddresses, r.address) || builtIn.MatchString(r.address)
	})
}

// walk collects the references in the node at a path. base and draft are the base URL and the $schema of the enclosing
// schema.
func (f *schemaFile) walk(node any, path []string, base, draft string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			f.walk(item, append(path, "[]"), base, draft)
		}
	case map[string]any:
		mayHaveID := isRootOrDefinition(path, draft)
		if stated, ok := node["$schema"].(string); ok {
			draft = stated
			if !knownDraft.MatchString(draft) {
				f.references = append(f.references, reference{written: draft})
			}
		}
		base = f.enter(node, base, mayHaveID && honoursID(node, draft))
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if written, ok := node[key].(string); ok && isReferenceKey(key) {
				f.add(written, base)
			}
			f.walk(node[key], append(path, key), base, draft)
		}
	}
}

// enter returns the base URL for the references inside a schema, which the schema's id may change. It returns "" if the
// validators might disagree on it. isHonoured is set if both of them honour the id.
func (f *schemaFile) enter(schema map[string]any, base string, isHonoured bool) string {
	for _, key := range []string{"id", "$id"} {
		id, _ := schema[key].(string)
		file, anchor, _ := strings.Cut(id, "#")
		switch {
		case file == "":
		case anchor != "": // The older validator reads this id as a reference into another file.
			f.add(id, base)
			base = ""
		case isHonoured:
			base = resolve(file, base)
			if base != "" {
				f.ownAddresses = append(f.ownAddresses, base)
			}
		default:
			base = ""
		}
	}
	return base
}

// add records a reference, unless it is only a fragment.
func (f *schemaFile) add(written, base string) {
	if file, _, _ := strings.Cut(written, "#"); file != "" {
		f.references = append(f.references, reference{written, resolve(file, base)})
	}
}

// resolve returns the absolute address of a URL, or "" if a validator might resolve it differently.
func resolve(written, base string) string {
	target, err := url.Parse(written)
	if err != nil || target.Scheme == chartScheme {
		return ""
	}
	parent, err := url.Parse(base)
	if err != nil {
		return ""
	}
	address := parent.ResolveReference(target).String()
	isCanonical := target.IsAbs() && address == written
	isRelativeToBase := !target.IsAbs() && parent.IsAbs()
	if !isCanonical && !isRelativeToBase {
		return ""
	}
	return address
}

func isReferenceKey(key string) bool {
	return slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef"}, key)
}

// isRootOrDefinition reports whether a path is one at which a bundler puts an $id.
func isRootOrDefinition(path []string, draft string) bool {
	if len(path) != 2 {
		return len(path) == 0
	}
	isRecentDefinition := path[0] == "$defs" && isAfterDraft7(draft)
	isDefinition := path[0] == "definitions" || isRecentDefinition
	return isDefinition && !slices.Contains(reservedNames, path[1])
}

// honoursID reports whether a schema's draft and its other keys let both validators use its $id.
func honoursID(schema map[string]any, draft string) bool {
	_, hasOldID := schema["id"]
	if hasOldID || strings.Contains(draft, "draft-04") {
		return false
	}
	// Up to draft 7, a $ref hides the keys beside it.
	_, hasRef := schema["$ref"]
	return !hasRef || isAfterDraft7(draft)
}

// isAfterDraft7 is also true for a schema that names no draft, because Helm's default is a later one.
func isAfterDraft7(draft string) bool { return !strings.Contains(draft, "draft-0") }
