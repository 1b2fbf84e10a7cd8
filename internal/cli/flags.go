package cli

import (
	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/adopt"
	"github.com/hpafix/hpafix/postrender"
)

// settings holds the flags of every command.
type settings struct {
	options    postrender.Options
	requests   []string
	configFile string
	quiet      bool

	failOn, reportFile string
	format             string

	helmRelease, helmReleaseName string
	checkOnly                    bool

	connection  adopt.Connection
	dryRun, yes bool
	backup      string
}

// A flagGroup declares flags that belong together.
type flagGroup func(*pflag.FlagSet, *settings)

func ruleFlags(f *pflag.FlagSet, s *settings) {
	o := &s.options
	f.StringVar(&s.configFile, "config", "", "read options from this `FILE` (also HPAFIX_CONFIG); flags win over it")
	f.StringArrayVar(&s.requests, "requests", nil, "a `LIST` of last-resort requests: cpu=AMOUNT,memory=AMOUNT")
	f.StringArrayVar(&o.RequestsFrom, "requests-from", nil, "take requests from the manifests, VPAs or KRR report in this `FILE`")
	f.StringArrayVar(&o.Overlays, "overlay", nil, "merge the requests and limits of the partial workloads in this `FILE`")
	f.StringVar(&o.Chart, "chart", "", "take helm-toolkit's requests from the chart at this `PATH`")
	f.StringArrayVarP(&o.Values, "values", "f", nil, "layer this values `FILE` over the chart's")
	f.StringArrayVar(&o.Set, "set", nil, "layer `KEY=VALUE` over the values files")
	f.StringArrayVar(&o.With, "with", nil, "also read the objects in this `FILE`, which live outside the chart")
	f.StringVar(&o.Container, "container", "", "scale on the container with this `NAME` alone")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "the release's `NAMESPACE`")
	f.StringVar(&o.KubeVersion, "kube-version", "", "the cluster's `VERSION`, such as 1.29 (default: a current one)")
	f.StringArrayVar(&o.Skip, "skip", nil, "do not run these `RULES`, separated by commas")
	f.StringArrayVar(&o.Only, "only", nil, "run only these `RULES`")
	f.BoolVarP(&s.quiet, "quiet", "q", false, "print no findings")
}

func findingFlags(f *pflag.FlagSet, s *settings) {
	f.StringVar(&s.failOn, "fail-on", "", "exit 1 on findings of this `LEVEL`: error, warning or never (default: warning for check, else never)")
	f.StringVar(&s.reportFile, "report", "", "also write the findings, or the fatal error, to this `FILE`: .json, .sarif or text")
}

func checkFlags(f *pflag.FlagSet, s *settings) {
	f.StringVarP(&s.format, "output", "o", "text", "the report's `FORMAT`: text, json, sarif or github")
}

func fluxFlags(f *pflag.FlagSet, s *settings) {
	f.StringVar(&s.helmRelease, "helmrelease", "", "write the block into the HelmRelease in this `FILE`")
	f.StringVar(&s.helmReleaseName, "name", "", "the HelmRelease's `NAME`, if the file holds several")
	f.BoolVar(&s.checkOnly, "check", false, "with --helmrelease: write nothing, and exit 1 with a diff if the block is stale")
}

func adoptFlags(f *pflag.FlagSet, s *settings) {
	c := &s.connection
	f.BoolVar(&s.dryRun, "dry-run", false, "show the plan and write nothing")
	f.BoolVarP(&s.yes, "yes", "y", false, "do not ask; required without a terminal")
	f.StringVar(&s.backup, "backup", "", "save the original records to this new `FILE` (default hpafix-adopt-RELEASE-TIME.json)")
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`")
	f.StringVar(&c.Context, "kube-context", "", "the kubeconfig's context, by `NAME`")
	f.StringVar(&c.APIServer, "kube-apiserver", "", "the API server's `URL`")
	f.StringVar(&c.Token, "kube-token", "", "a bearer `TOKEN`")
	f.StringVar(&c.CAFile, "kube-ca-file", "", "the certificate authority's `FILE`")
	f.StringVar(&c.TLSServerName, "kube-tls-server-name", "", "the `NAME` to check the server's certificate for")
	f.BoolVar(&c.Insecure, "kube-insecure-skip-tls-verify", false, "do not check the server's certificate")
	f.StringVar(&c.AsUser, "kube-as-user", "", "act as this `USER`")
	f.StringArrayVar(&c.AsGroups, "kube-as-group", nil, "act as this `GROUP`")
}

func newFlagSet(s *settings, groups ...flagGroup) *pflag.FlagSet {
	f := pflag.NewFlagSet("hpafix", pflag.ContinueOnError)
	f.SortFlags = false
	for _, declare := range groups {
		declare(f, s)
	}
	return f
}
