package charts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/sizing"
)

// A template is the file that an object was rendered from.
type template struct {
	// file is its path on disk, or Helm's name for it where it is packed.
	file string
	text []byte
	// prefix is where the values of its subchart are.
	prefix manifest.Path
}

func (c *Chart) template(source string) template {
	t, owner, dir := template{file: source}, c.loaded, c.path
	steps := strings.Split(source, "/")[1:]
	for ; len(steps) > 2 && steps[0] == "charts"; steps = steps[2:] {
		owner = sizing.Subcharts(owner)[steps[1]]
		if owner == nil {
			return t
		}
		t.prefix, dir = append(t.prefix, steps[1]), filepath.Join(dir, "charts", owner.Name())
	}
	name := strings.Join(steps, "/")
	for _, f := range owner.Templates {
		if f.Name == name {
			t.text = f.Data
		}
	}
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil && t.text != nil {
		t.file = filepath.Join(dir, name)
	}
	return t
}

// lineOf follows a field's keys down the text, from its object's kind. It returns 0 if they are not there.
func (t template) lineOf(at manifest.Value) int {
	lines := strings.Split(string(t.text), "\n")
	find := func(from int, pattern string) int {
		if i := slices.IndexFunc(lines[from:], regexp.MustCompile(pattern).MatchString); i >= 0 {
			return from + i
		}
		return -1
	}
	line := max(find(0, `^\s*kind:\s*"?`+regexp.QuoteMeta(at.Object().Kind())+`\b`), 0)
	for line > 0 && !strings.HasPrefix(lines[line], "---") {
		line--
	}
	found := -1
	for i, step := range at.Path() {
		if strings.Trim(step, "0123456789") == "" {
			if found >= 0 && strings.HasSuffix(at.Path()[i-1], "ontainers") {
				var end int
				line, end = containerAt(lines, found, at.Object().Get(at.Path()[:i+1]...).Get("name").Text())
				lines = lines[:end]
			}
			continue
		}
		found = find(line, `^(?:[\s-]|\{\{.*?\}\})*`+regexp.QuoteMeta(step)+`:`)
		line = max(line, found)
	}
	return found + 1
}

// containerAt returns the lines of a container in the list that starts at a line. One whose name is written out
// fits only that name, and one whose name comes from an action fits any.
func containerAt(lines []string, list int, name string) (start, end int) {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	var starts []int
	end = len(lines)
	for i := list + 1; i < end; i++ {
		switch text := strings.TrimSpace(lines[i]); {
		case strings.HasPrefix(text, "- ") && (starts == nil || indentOf(lines[i]) == indentOf(lines[starts[0]])):
			starts = append(starts, i)
		case indentOf(lines[i]) <= indentOf(lines[list]) && openKey().MatchString(text) && text[0] != '{':
			end = i
		}
	}
	for _, pattern := range []string{`["']?` + regexp.QuoteMeta(name) + `["']?\s*(,|$)`, `.*\{\{`} {
		for i, start := range starts {
			next := append(starts, end)[i+1]
			named := regexp.MustCompile(fmt.Sprintf(`^ {%d}(- \{?|  )name: *%s`, indentOf(lines[start]), pattern))
			if slices.ContainsFunc(lines[start:next], named.MatchString) {
				return start, next
			}
		}
	}
	return list, end
}

// valuesAt returns the values that a line names, or else the line after it.
func (t template) valuesAt(line int) []manifest.Path {
	lines := strings.Split(string(t.text)+"\n", "\n")
	if line == 0 {
		return nil
	}
	if paths := pathsIn([]byte(lines[line-1])); len(paths) > 0 || strings.Contains(lines[line], ":") {
		return paths
	}
	return pathsIn([]byte(lines[line]))
}
