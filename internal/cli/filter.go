package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/helm"
	"github.com/hpafix/hpafix/internal/krm"
	"github.com/hpafix/hpafix/internal/report"
)

func filterCommand(in *invocation, f *pflag.FlagSet) func() error {
	j := declareJob(in, f)
	return func() error {
		// Helm would take those files for the whole release, and delete all else.
		if (in.host.Is(finding.PostRenderer) || in.host.Is(finding.Terraform)) && len(in.args) > 0 &&
			!slices.Contains(in.args, stdinArg) {
			return fmt.Errorf("as Helm's post-renderer, hpafix would replace the release with %[1]s; "+
				"write --with=%[1]s to read it beside the release, or add the argument - to join the two", in.args[0])
		}
		run, err := j.run()
		if err != nil {
			return err
		}
		in.console.log(run.Findings, run.Host)
		verdict := j.verdict(run)
		if j.resourceList != nil {
			return answer(j.resourceList, run, verdict)
		}
		if verdict != nil {
			return verdict
		}
		output := run.Pieces()
		if j.input.IsBlank() {
			in.console.notice(
				"the input is empty, so nothing was repaired. Helm 3 hands a post-renderer nothing under --output-dir.")
			if underHelm4() {
				output = append(output, []byte(helm.NoManifests))
			}
		}
		if err := write(output...); err != nil {
			return err
		}
		in.console.showOnTerminal(run)
		return nil
	}
}

// answer writes a ResourceList even on failure: its results are how a function says why.
func answer(list *krm.ResourceList, run report.Run, verdict error) error {
	respond := list.Answer
	if verdict != nil {
		respond = list.Refuse
	}
	output, err := respond(run)
	if err != nil {
		return err
	}
	return cmp.Or(write(output), verdict)
}
