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
	// file is the template's path on disk, or Helm's name for it if it is in an archive.
	file string
	text []byte
	// prefix is the path of its subchart's values. It is empty for the top chart.
	prefix manifest.Path
}

// template returns the template that Helm names in a "# Source:" comment.
func (c *Chart) template(source string) template {
	t := template{file: source}
	owner := c.loaded
	dir := c.path
	steps := strings.Split(source, "/")[1:]
	for ; len(steps) > 2 && steps[0] == "charts"; steps = steps[2:] {
		owner = sizing.Subcharts(owner)[steps[1]]
		if owner == nil {
			return t
		}
		t.prefix = append(t.prefix, steps[1])
		dir = filepath.Join(dir, "charts", owner.Name())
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

// lineOf returns the number of the line that writes a field, or 0 if there is none. It starts at the YAML document with
// the object's kind, and looks for each key of the field's path in turn.
func (t template) lineOf(at manifest.Value) int {
	lines := strings.Split(string(t.text), "\n")
	line := max(findLine(lines, 0, `^\s*kind:\s*"?`+regexp.QuoteMeta(at.Object().Kind())+`\b`), 0)
	for line > 0 && !strings.HasPrefix(lines[line], "---") {
		line--
	}
	found := -1
	path := at.Path()
	for i, step := range path {
		isIndex := strings.Trim(step, "0123456789") == ""
		if !isIndex {
			found = findLine(lines, line, `^(?:[\s-]|\{\{.*?\}\})*`+regexp.QuoteMeta(step)+`:`)
			line = max(line, found)
			continue
		}
		// The suffix matches both containers and initContainers.
		if found >= 0 && strings.HasSuffix(path[i-1], "ontainers") {
			name := at.Object().Get(path[:i+1]...).Get("name").Text()
			start, end := containerAt(lines, found, name)
			line = start
			lines = lines[:end]
		}
	}
	return found + 1
}

// findLine returns the index of the first line at or after from that matches a pattern, or -1.
func findLine(lines []string, from int, pattern string) int {
	if i := slices.IndexFunc(lines[from:], regexp.MustCompile(pattern).MatchString); i >= 0 {
		return from + i
	}
	return -1
}

// containerAt returns the range of lines of a container in the list that starts at the line list. It prefers an item
// with that literal name, then an item whose name comes from an action, and falls back to the whole list.
func containerAt(lines []string, list int, name string) (start, end int) {
	starts, end := listItems(lines, list)
	for _, pattern := range []string{`["']?` + regexp.QuoteMeta(name) + `["']?\s*(,|$)`, `.*\{\{`} {
		for i, start := range starts {
			next := end
			if i+1 < len(starts) {
				next = starts[i+1]
			}
			named := regexp.MustCompile(fmt.Sprintf(`^ {%d}(- \{?|  )name: *%s`, indentOf(lines[start]), pattern))
			if slices.ContainsFunc(lines[start:next], named.MatchString) {
				return start, next
			}
		}
	}
	return list, end
}

// listItems returns the first line of each item in the list that starts at the line list, and the end of the list.
func listItems(lines []string, list int) (starts []int, end int) {
	for i := list + 1; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		isAlignedWithItems := starts == nil || indentOf(lines[i]) == indentOf(lines[starts[0]])
		if strings.HasPrefix(text, "- ") && isAlignedWithItems {
			starts = append(starts, i)
			continue
		}
		isKey := openKey().MatchString(text) && text[0] != '{'
		if isKey && indentOf(lines[i]) <= indentOf(lines[list]) {
			return starts, i
		}
	}
	return starts, len(lines)
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// valuesAt returns the values that a line reads. If it reads none, it looks at the next line, unless that has a key.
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
