package upgrade

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/engine"
	"github.com/hpafix/hpafix/internal/remembered"
)

// buildRecord sets u.record to what the coming revision will remember.
func (u *Upgrade) buildRecord(ctx context.Context) error {
	chosen, err := engine.New(remembered.WithoutKeptRequests(u.recalled.Options), u.Cluster.Shell)
	if err != nil {
		return err
	}
	recommended, kept := u.release.Rules.Engine.RequestsToRemember(u.Outcome, chosen)
	if u.record, err = remembered.Of(u.recalled.Options, recommended); err != nil {
		return err
	}
	for key, request := range overriddenRequests(u.Outcome) {
		u.record.Overridden[key] = renderedText(request)
	}
	return u.rememberKeptRequests(ctx, kept)
}

// addLabels adds the flags that make Helm label the coming revision. It also warns of options that an upgrade without
// hpafix has left behind, because the label decides whether they are reported again.
func (u *Upgrade) addLabels(ctx context.Context) error {
	if u.Cluster.Storage == "" {
		return nil
	}
	state, err := u.leftBehind(ctx)
	if err != nil {
		return err
	}
	revision, err := u.comingRevision(ctx)
	if err != nil {
		return err
	}
	label := strconv.Itoa(revision)
	switch {
	case state != nil && u.record.HasOptions():
		u.Losses = append(u.Losses, state.LastWarning(u.Cluster.Shell))
	case state != nil:
		u.Losses = append(u.Losses, state.Warning(u.Cluster.Shell))
		// Keep the label on the earlier revision, so that its options are still reported.
		label = strconv.Itoa(state.LeftBehind.Revision)
	case u.record.IsEmpty(), u.record.DisablesHpafix():
		label = remembered.NoOptions
	}
	// Helm merges this flag with the user's own --labels, and with the labels of the last revision.
	u.Command = u.Command.Adding("labels", remembered.Label+"="+label)
	if label == remembered.NoOptions && u.release.Base != nil {
		u.Command = u.Command.Adding("labels", remembered.NoOptionsLabel+"="+strconv.Itoa(revision))
	}
	return nil
}

// rememberKeptRequests stores the requests that come only from the deployed revision, or from an export of one, so that
// `hpafix get` can show them.
func (u *Upgrade) rememberKeptRequests(ctx context.Context, kept []byte) error {
	if len(kept) == 0 {
		return nil
	}
	origin := "an earlier revision"
	if u.release.Base != nil && !u.Options.HasConfigFile {
		origin = u.release.Base.String()
	}
	notice := fmt.Sprintf("kept requests from %s, since no option or value gives them", origin)
	// A user who gave no option needs no right to write Secrets.
	if !u.record.HasOptions() {
		err := u.Cluster.TrySecret(ctx, remembered.SecretName(u.Name))
		if cluster.IsForbidden(err) {
			u.Notice(notice + ". You may not write Secrets, so get cannot show them.")
			return nil
		}
		if err != nil {
			return err
		}
	}
	u.record.KeptRequests = kept
	u.Notice(fmt.Sprintf("%s. After this upgrade, `%s` shows them.", notice,
		u.Cluster.Shell.Hpafix("get", u.Name, "-n", u.Cluster.Namespace)))
	return nil
}

// leftBehind returns the release's state if options were left behind, and this run does not replace all of them.
// Otherwise it returns nil.
func (u *Upgrade) leftBehind(ctx context.Context) (*remembered.State, error) {
	if u.release.Base == nil || u.Options.HasConfigFile {
		return nil, nil
	}
	state, err := remembered.StateOf(ctx, u.release.Records())
	if err != nil || state.LeftBehind == nil {
		return nil, err
	}
	if isSuperseded, err := u.supersedes(state.LeftBehind); err != nil || isSuperseded {
		return nil, err
	}
	// The user runs the suggested commands after this upgrade, so they must not bring the old chart back.
	state.ChartVersion = u.chartRender.Preview.Chart.Metadata.Version
	return &state, nil
}

// supersedes reports whether this run replaces all of the earlier options, so that it would reuse none of them even if
// the release still remembered them.
func (u *Upgrade) supersedes(earlier *remembered.Earlier) (bool, error) {
	if u.record.DisablesHpafix() {
		return true, nil
	}
	if !earlier.HasOptions() {
		return !u.record.IsEmpty(), nil
	}
	completed, err := earlier.Options.CompleteChosen(u.Options, u.release.Base)
	return len(completed.Reused) == 0, err
}

// comingRevision returns the number that Helm will give this run's revision.
func (u *Upgrade) comingRevision(ctx context.Context) (int, error) {
	if newest := u.release.Newest(); newest != nil {
		return newest.Revision + 1, nil
	}
	// An install continues the history that `uninstall --keep-history` left, although its dry run says revision 1.
	records, err := u.Cluster.Records(ctx, u.Name)
	if errors.Is(err, cluster.ErrNotFound) {
		return 1, nil
	}
	if err != nil {
		return 0, err
	}
	return records[len(records)-1].Revision + 1, nil
}

// labelRollback labels the revision that Helm has rolled back to, if it has options and no label. Before 3.13.2,
// Helm drops the labels in a rollback, and an earlier hpafix wrote none.
func (c Change) labelRollback(ctx context.Context) {
	if c.Intent.DryRun || c.Cluster.Storage == "" {
		return
	}
	ctx = context.WithoutCancel(ctx)
	history, err := adopt.Open(ctx, c.Cluster, c.Name)
	if err != nil { // Helm has removed the release or left it pending, and has reported that.
		return
	}
	deployed := history.Base
	if deployed.Label(remembered.Label) != "" {
		return
	}
	options, err := remembered.InRevision(deployed)
	if err != nil { // The next upgrade reports the damaged options.
		return
	}
	if options.IsEmpty() || options.DisablesHpafix() {
		return
	}
	if err := c.Cluster.SetLabel(ctx, deployed, remembered.Label, strconv.Itoa(deployed.Revision)); err != nil {
		c.Warn(fmt.Sprintf("%s, so list will not notice if its options are left behind.", err))
	}
}
