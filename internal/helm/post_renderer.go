package helm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// PostRenderer returns the user's own post-renderer as Helm would run it. Helm
// takes only one, and that is hpafix.
func (h *Helm) PostRenderer(ctx context.Context, name string, args []string) (Filter, error) {
	command, env := []string{name}, environment()
	if h.Major > 3 {
		var err error
		if command, env, err = h.pluginCommand(ctx, name); err != nil {
			return nil, err
		}
	}
	command = slices.Concat(command, args)
	return func(rendered []byte) ([]byte, error) {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(rendered), &stderr, env
		output, err := cmd.Output()
		switch {
		case err != nil:
			return nil, fmt.Errorf("the post-renderer %s failed: %w: %s", name, err, bytes.TrimSpace(stderr.Bytes()))
		case bytes.Contains(output, []byte("kind: "+refusalKind)):
			return nil, fmt.Errorf("the post-renderer %s hides a failure: %s", name, bytes.TrimSpace(stderr.Bytes()))
		case len(bytes.TrimSpace(output)) == 0 && len(bytes.TrimSpace(rendered)) > 0:
			return nil, fmt.Errorf("the post-renderer %s printed nothing, which would delete the release's objects",
				name)
		}
		return output, nil
	}, nil
}

// pluginCommand reads the manifest of a Helm 4 plugin, since Helm cannot run a post-renderer as a command.
func (h *Helm) pluginCommand(ctx context.Context, name string) (command, env []string, err error) {
	folders, err := h.Output(ctx, Call{Args: []string{"env", "HELM_PLUGINS"}})
	if err != nil {
		return nil, nil, err
	}
	for _, folder := range filepath.SplitList(strings.TrimSpace(string(folders))) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			dir := filepath.Join(folder, entry.Name())
			stream, err := new(manifest.Reader).Open(filepath.Join(dir, "plugin.yaml"), manifest.AnyKind)
			if err != nil || len(stream.Objects) != 1 {
				continue
			}
			plugin := stream.Objects[0]
			if plugin.Get("name").Str() != name || plugin.Get("type").Str() != "postrenderer/v1" {
				continue
			}
			own := map[string]string{"HELM_PLUGIN_NAME": name, "HELM_PLUGIN_DIR": dir}
			command = platformCommand(plugin.Get("runtimeConfig", "platformCommand"), own)
			if plugin.Get("runtime").Str() != "subprocess" || command == nil {
				return nil, nil,
					fmt.Errorf("the post-renderer %s is no subprocess plugin with a command for this platform, "+
						"so hpafix cannot run it", name)
			}
			return command, append(environment(), "HELM_PLUGIN_NAME="+name, "HELM_PLUGIN_DIR="+dir), nil
		}
	}
	return nil, nil, fmt.Errorf("no post-renderer plugin %q is installed; Helm 4 takes a plugin's name, not a path",
		name)
}

// platformCommand picks the entry that fits this machine most closely.
func platformCommand(entries manifest.Value, own map[string]string) (command []string) {
	expand := func(text string) string {
		return os.Expand(text, func(name string) string {
			if value, ok := own[name]; ok {
				return value
			}
			return os.Getenv(name)
		})
	}
	best := -1
	for _, entry := range entries.Items() {
		system, arch := strings.ToLower(entry.Get("os").Str()), strings.ToLower(entry.Get("arch").Str())
		fit := 2*min(len(system), 1) + min(len(arch), 1)
		if fit <= best || cmp.Or(system, runtime.GOOS) != runtime.GOOS ||
			cmp.Or(arch, runtime.GOARCH) != runtime.GOARCH {
			continue
		}
		best, command = fit, nil
		for word := range strings.FieldsSeq(entry.Get("command").Str()) {
			command = append(command, expand(word))
		}
		for _, arg := range entry.Get("args").Items() {
			command = append(command, expand(arg.Text()))
		}
	}
	return command
}
