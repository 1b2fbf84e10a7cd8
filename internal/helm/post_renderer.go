package helm

import (
	"bytes"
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

// PostRenderer returns a Filter that runs the user's own post-renderer as Helm would. Helm cannot run it, because Helm
// takes only one post-renderer, and that is hpafix.
func (h *Helm) PostRenderer(ctx context.Context, name string, args []string) (Filter, error) {
	command := []string{name}
	env := environment()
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
		cmd.Stdin = bytes.NewReader(rendered)
		cmd.Stderr = &stderr
		cmd.Env = env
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

// pluginCommand returns the command and the environment of a Helm 4 post-renderer plugin. It reads them from
// plugin.yaml, because Helm has no command that runs a post-renderer by itself.
func (h *Helm) pluginCommand(ctx context.Context, name string) (command, env []string, err error) {
	plugin, dir, err := h.findPlugin(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	pluginEnv := map[string]string{"HELM_PLUGIN_NAME": name, "HELM_PLUGIN_DIR": dir}
	command = platformCommand(plugin.Get("runtimeConfig", "platformCommand"), pluginEnv)
	if plugin.Get("runtime").Str() != "subprocess" || command == nil {
		return nil, nil, fmt.Errorf("the post-renderer %s is no subprocess plugin with a command for this platform, "+
			"so hpafix cannot run it", name)
	}
	return command, append(environment(), "HELM_PLUGIN_NAME="+name, "HELM_PLUGIN_DIR="+dir), nil
}

// findPlugin returns the plugin.yaml and the folder of an installed post-renderer plugin.
func (h *Helm) findPlugin(ctx context.Context, name string) (*manifest.Object, string, error) {
	folders, err := h.Output(ctx, Call{Args: []string{"env", "HELM_PLUGINS"}})
	if err != nil {
		return nil, "", err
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
			if plugin.Get("name").Str() == name && plugin.Get("type").Str() == "postrenderer/v1" {
				return plugin, dir, nil
			}
		}
	}
	return nil, "", fmt.Errorf("no post-renderer plugin %q is installed; Helm 4 takes a plugin's name, not a path",
		name)
}

// platformCommand returns the command of the entry that fits this machine most closely, with its variables expanded.
func platformCommand(entries manifest.Value, pluginEnv map[string]string) (command []string) {
	expand := func(text string) string {
		return os.Expand(text, func(name string) string {
			if value, ok := pluginEnv[name]; ok {
				return value
			}
			return os.Getenv(name)
		})
	}
	best := noFit
	for _, entry := range entries.Items() {
		fit := platformFit(entry)
		if fit <= best {
			continue
		}
		best = fit
		command = nil
		for word := range strings.FieldsSeq(entry.Get("command").Str()) {
			command = append(command, expand(word))
		}
		for _, arg := range entry.Get("args").Items() {
			command = append(command, expand(arg.Text()))
		}
	}
	return command
}

// noFit is the platformFit of an entry for another platform.
const noFit = -1

// platformFit ranks an entry of platformCommand. Naming this machine's os counts for more than naming its arch.
func platformFit(entry manifest.Value) (fit int) {
	if system := strings.ToLower(entry.Get("os").Str()); system != "" {
		if system != runtime.GOOS {
			return noFit
		}
		fit += 2
	}
	if arch := strings.ToLower(entry.Get("arch").Str()); arch != "" {
		if arch != runtime.GOARCH {
			return noFit
		}
		fit++
	}
	return fit
}
