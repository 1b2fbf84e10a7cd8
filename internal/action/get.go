package action

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/remembered"
	"github.com/hpafix/hpafix/internal/report"
)

// Get shows the options that a release remembers.
type Get struct {
	Release    string
	Connection cluster.Connection
	// Revision is 0 for the deployed one.
	Revision int
	JSON     bool
	// OutputDir, if set, is the folder to which the options are written, as a config file and the files that it names.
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
	records, err := c.Records(ctx, a.Release)
	if err != nil {
		return r, err
	}
	revision, err := a.chooseRevision(records)
	if err != nil {
		return r, err
	}
	options, err := remembered.InRevision(revision)
	if err != nil {
		return r, err
	}
	state := remembered.State{Release: a.Release, Namespace: c.Namespace, Revision: revision.Revision, Options: options}
	if a.Revision == 0 {
		if state, err = remembered.StateOf(ctx, records); err != nil {
			return r, err
		}
	}
	shown := shownOptions{listedRelease: newListedRelease(state, env.Host)}
	if state.LeftBehind != nil {
		env.Warn(state.Warning(env.Host).Message(env.Host))
	}
	if a.Revision == 0 && options.IsEmpty() {
		if shown.EarlierRevision, err = a.lookBack(ctx, env, c, records); err != nil {
			return r, err
		}
	}
	if a.OutputDir != "" {
		if state.LeftBehind != nil {
			env.Warn(fmt.Sprintf("the config in %s lacks those options; to save them, add --revision %d.", a.OutputDir,
				state.LeftBehind.Revision))
		}
		return a.export(env, options)
	}
	if err := shown.add(options, revision); err != nil {
		return r, err
	}
	if a.JSON {
		text, err := report.IndentedJSON(shown)
		return Report{Output: [][]byte{text}}, err
	}
	r.Output = [][]byte{shown.text(c.Server)}
	return r, nil
}

// chooseRevision returns the revision that --revision names, or else the current one.
func (a Get) chooseRevision(records []*cluster.Record) (*cluster.Record, error) {
	oldest := records[0].Revision
	newest := records[len(records)-1].Revision
	if a.Revision == 0 && remembered.IsUninstalled(records) {
		return nil, fmt.Errorf("release %s is uninstalled; for its last options, pass --revision %d", a.Release, newest)
	}
	if a.Revision == 0 {
		return remembered.Current(records), nil
	}
	i := slices.IndexFunc(records, func(r *cluster.Record) bool { return r.Revision == a.Revision })
	if i < 0 {
		return nil, fmt.Errorf("release %s has no revision %d; its oldest is %d, and its newest is %d", a.Release,
			a.Revision, oldest, newest)
	}
	return records[i], nil
}

// lookBack tells the user of the last earlier revision that had options, and returns its number, or 0. It is for a
// release whose records lack hpafix's label.
func (a Get) lookBack(ctx context.Context, env Env, c *cluster.Cluster, records []*cluster.Record) (int, error) {
	earlier, err := remembered.LastOptionsWithoutLabel(ctx, records)
	if err != nil || earlier == nil {
		return 0, err
	}
	env.Warn(fmt.Sprintf("revision %d had options; `%s` shows them.", earlier.Revision,
		env.Host.Hpafix("get", a.Release, "-n", c.Namespace, "--revision", strconv.Itoa(earlier.Revision))))
	return earlier.Revision, nil
}

// export writes the config and its files with nothing hidden, including the overlays for other releases.
func (a Get) export(env Env, options *remembered.Record) (Report, error) {
	config, files := options.Export()
	files = append(files, remembered.Exported{
		File: remembered.File{Name: remembered.ConfigName, Content: manifest.Marshal(config)},
	})
	for _, f := range files {
		name := filepath.Join(a.OutputDir, f.Name)
		if present, err := os.ReadFile(name); err == nil && !bytes.Equal(present, f.Content) {
			return Report{}, fmt.Errorf("%s exists and differs, so nothing was written; name another folder", name)
		}
	}
	write := func(context.Context) error {
		for _, f := range files {
			// A file may hold a Secret, so only its owner may read it.
			name := filepath.Join(a.OutputDir, f.Name)
			if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(name, f.Content, 0o600); err != nil {
				return err
			}
		}
		env.Notice("wrote the options; pass --config " +
			finding.Quote(filepath.Join(a.OutputDir, remembered.ConfigName)) + " to use them.")
		return nil
	}
	return Report{Apply: write}, nil
}
