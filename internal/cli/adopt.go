package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/internal/report"
)

func runAdopt(in *invocation) error {
	if len(in.args) == 0 {
		return errors.New("adopt needs the release's name: hpafix adopt RELEASE [FILE...]")
	}
	ctx, release := context.Background(), in.args[0]
	base, err := in.loadConfig()
	if err != nil {
		return err
	}
	options, err := in.resolveOptions(base)
	if err != nil {
		return err
	}
	coming, err := readInputs(in.args[1:])
	if err != nil {
		return err
	}
	if len(coming) > 0 && isEmpty(coming) {
		return errors.New("the coming render is empty")
	}
	cluster, err := adopt.Connect(in.clusterConnection(options.Namespace))
	if err != nil {
		return err
	}
	plan, err := cluster.Plan(ctx, release, options, coming)
	if err != nil {
		return err
	}

	where := fmt.Sprintf("Release %s in namespace %s at %s", release, cluster.Namespace, cluster.Server)
	if plan.Empty() {
		return in.print(where + ": nothing to do.")
	}
	if !in.dryRun && !in.yes && (!isTerminal(os.Stdin) || slices.Contains(in.args, stdinArg)) {
		return errors.New("there is no terminal to ask on: pass --yes, or --dry-run to see the plan")
	}
	backup := cmp.Or(in.backup, fmt.Sprintf("hpafix-adopt-%s-%s.json", release, time.Now().UTC().Format("20060102T150405.000")))
	in.quiet = in.quiet && in.yes && !in.dryRun
	if err := in.print(describe(where, plan, backup)...); err != nil {
		return err
	}
	if in.dryRun {
		return in.print("Dry run: nothing was written.")
	}
	if !in.yes && !confirmed() {
		return errors.New("not confirmed, so nothing was changed")
	}
	if err := plan.Backup(backup); err != nil {
		return err
	}
	if err := plan.Apply(ctx); err != nil {
		return fmt.Errorf("%w; it is safe to run adopt again", err)
	}
	return in.print("Done. Make the next upgrade with --post-renderer hpafix and the same options.")
}

// clusterConnection completes the flags from Helm's variables, which is also
// how `helm hpafix` passes its own flags on.
func (in *invocation) clusterConnection(configuredNamespace string) adopt.Connection {
	c := in.connection
	c.Namespace = cmp.Or(in.options.Namespace, os.Getenv("HELM_NAMESPACE"), configuredNamespace)
	c.Context = cmp.Or(c.Context, os.Getenv("HELM_KUBECONTEXT"))
	c.APIServer = cmp.Or(c.APIServer, os.Getenv("HELM_KUBEAPISERVER"))
	c.Token = cmp.Or(c.Token, os.Getenv("HELM_KUBETOKEN"))
	c.CAFile = cmp.Or(c.CAFile, os.Getenv("HELM_KUBECAFILE"))
	c.TLSServerName = cmp.Or(c.TLSServerName, os.Getenv("HELM_KUBETLS_SERVER_NAME"))
	c.AsUser = cmp.Or(c.AsUser, os.Getenv("HELM_KUBEASUSER"))
	if len(c.AsGroups) == 0 {
		c.AsGroups = splitCommas([]string{os.Getenv("HELM_KUBEASGROUPS")})
	}
	insecure, _ := strconv.ParseBool(os.Getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	c.Insecure = c.Insecure || insecure
	c.Driver = os.Getenv("HELM_DRIVER")
	return c
}

func describe(where string, plan *adopt.Plan, backup string) []string {
	lines := []string{where + ":", "  save the original records to " + backup}
	for _, h := range plan.Handovers {
		lines = append(lines, fmt.Sprintf("  hand spec.replicas of %s (now %d) to the field manager %s", h.Workload, h.Replicas, adopt.Manager))
	}
	for _, revision := range plan.Revisions {
		for _, w := range revision.Workloads {
			lines = append(lines, fmt.Sprintf("  remove spec.replicas of %s from revision %d (%s)", w, revision.Number, revision.Status))
		}
	}
	return append(lines, "No pod is touched.")
}

func (in *invocation) print(lines ...string) error {
	if in.quiet {
		return nil
	}
	for i, line := range lines {
		lines[i] = report.Printable(line)
	}
	return write([]byte(strings.Join(lines, "\n") + "\n"))
}

func confirmed() bool {
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
