package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func (d *document) parse(r *Reader) error {
	if err := r.Admit(d.body); err != nil {
		return d.errorAt(1, err)
	}
	if at := bytes.IndexByte(d.body, 0); at >= 0 {
		return d.errorAt(d.lineOf(at),
			errors.New("NUL bytes: this is not text, or is UTF-16 without a byte order mark"))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(asYAML(d.body)))
	var parsed, next yaml.Node
	if err := decoder.Decode(&parsed); err != nil {
		if errors.Is(err, io.EOF) {
			return nil
		}
		return d.syntaxError(err)
	}
	switch err := decoder.Decode(&next); {
	case err == nil:
		return d.errorAt(next.Line,
			errors.New("a second document that Kubernetes would not see: lines must end in LF or CRLF"))
	case !errors.Is(err, io.EOF):
		return d.syntaxError(err)
	}
	if err := d.checkOneObject(parsed.Content[0]); err != nil {
		return err
	}
	return d.setRoot(parsed.Content[0], r)
}

// asYAML respells the two escapes that JSON has and YAML parsers lack, \/ and
// surrogate pairs. It pads each string, so that every token keeps its place.
func asYAML(body []byte) []byte {
	mayHave := bytes.Contains(body, []byte(`\/`)) || bytes.Contains(body, []byte(`\ud`)) ||
		bytes.Contains(body, []byte(`\uD`))
	if !mayHave || !json.Valid(body) {
		return body
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(body, func(token []byte) []byte {
		var text string
		if !bytes.ContainsRune(token, '\\') || json.Unmarshal(token, &text) != nil {
			return token
		}
		return fmt.Appendf(nil, "%-*q", utf8.RuneCount(token), text)
	})
}
