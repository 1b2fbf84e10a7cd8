package action

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
	"github.com/hpafix/hpafix/internal/scaling"
)

// Get shows the options that a release remembers.
type Get struct {
	Release    string
	Connection cluster.Connection
	// OutputDir, if set, gets them as a config with its files.
	OutputDir string
}

// Run implements Action.
func (a Get) Run(ctx context.Context, env Env) (r Report, err error) {
	if err := a.Connection.CheckDriver(); err != nil {
		return r, err
	}
	c, err := env.connect(a.Connection)
	if err != nil {
		return r, err
	}
	history, err := adopt.Open(ctx, c, a.Release)
	if err != nil {
		return r, err
	}
	record, err := remembered.In(history.Base.String(), []byte(history.Base.Manifest))
	if err != nil {
		return r, err
	}
	config, files := record.Export()
	if a.OutputDir == "" {
		r.Output = describeOptions(history, config, files)
		return r, nil
	}
	files = append(files, remembered.Exported{
		File: remembered.File{Name: remembered.ConfigName, Content: manifest.Marshal(config)},
	})
	for _, f := range files {
		name := filepath.Join(a.OutputDir, f.Name)
		if present, err := os.ReadFile(name); err == nil && !bytes.Equal(present, f.Content) {
			return r, fmt.Errorf("%s exists and differs, so nothing was written; name another folder", name)
		}
	}
	r.Apply = func(context.Context) error {
		// A file may hold a Secret.
		err := os.MkdirAll(a.OutputDir, 0o700)
		for _, f := range files {
			err = cmp.Or(err, os.WriteFile(filepath.Join(a.OutputDir, f.Name), f.Content, 0o600))
		}
		if err == nil {
			env.Notice("wrote the options; pass --config " +
				finding.Quote(filepath.Join(a.OutputDir, remembered.ConfigName)) + " to use them.")
		}
		return err
	}
	return r, nil
}

// describeOptions shows no values and no added objects, which may hold passwords.
func describeOptions(history *adopt.History, config map[string]any, files []remembered.Exported) [][]byte {
	if len(config) == 1 {
		return [][]byte{fmt.Appendf(nil, "# %s remembers no options in %s.\n", history, history.Base)}
	}
	settings, _ := config["set"].([]any)
	for i, setting := range settings {
		key, _, _ := strings.Cut(fmt.Sprint(setting), "=")
		settings[i] = key + "=(hidden)"
	}
	documents := [][]byte{fmt.Appendf(nil, "# %s, %s\n%s", history, history.Base, manifest.Marshal(config))}
	for _, f := range files {
		text := fmt.Appendf(nil, "# %s\n", report.Printable(f.Name))
		stream, err := manifest.Read(f.Name, f.Content, manifest.AnyKind)
		if err != nil || f.Key == "values" {
			continue
		}
		for _, o := range stream.Objects {
			if isFreeOfSecrets(f.Key, o) {
				documents, text = append(documents, append(text, manifest.Marshal(o.Root().Any())...)), nil
			} else {
				text = fmt.Appendf(text, "# %s is not shown.\n",
					report.Printable(o.Kind()+" "+o.Get("metadata", "name").Text()))
			}
		}
		documents = append(documents, text)
	}
	return [][]byte{manifest.JoinTexts(documents...)}
}

// isFreeOfSecrets is true of overlays and HPAs, but not of KEDA's triggers, nor of a whole workload with its variables.
func isFreeOfSecrets(key string, o *manifest.Object) bool {
	if o.Get("spec", "triggers").IsSet() {
		return false
	}
	isStub := key == "requestsFrom" && scaling.Known(o) && !bytes.Contains(o.Text(), []byte("image"))
	return key == "overlays" || isStub || o.Kind() == "HorizontalPodAutoscaler"
}
