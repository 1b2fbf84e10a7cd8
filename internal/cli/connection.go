package cli

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/helm"
)

// declareConnection declares Helm's flags for reaching a cluster.
func declareConnection(f *pflag.FlagSet) *cluster.Connection {
	c := &cluster.Connection{}
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`")
	f.StringVar(&c.Context, "kube-context", "", "the kubeconfig's context, by `NAME`")
	f.StringVar(&c.APIServer, "kube-apiserver", "", "the API server's `URL`")
	f.StringVar(&c.Token, "kube-token", "", "a bearer `TOKEN`")
	f.StringVar(&c.CAFile, "kube-ca-file", "", "the certificate authority's `FILE`")
	f.StringVar(&c.TLSServerName, "kube-tls-server-name", "", "the `NAME` to check the server's certificate for")
	f.BoolVar(&c.Insecure, "kube-insecure-skip-tls-verify", false, "do not check the server's certificate")
	f.StringVar(&c.AsUser, "kube-as-user", "", "act as this `USER`")
	f.StringArrayVar(&c.AsGroups, "kube-as-group", nil, "act as this `GROUP`")
	return c
}

// helmsConnection reads those flags, and the namespace, from a command line of Helm's.
func helmsConnection(line helm.CommandLine) cluster.Connection {
	f := newFlagSet()
	c := declareConnection(f)
	f.VisitAll(func(flag *pflag.Flag) {
		for _, value := range line.Values(flag.Name) {
			_ = flag.Value.Set(cmp.Or(value, flag.NoOptDefVal)) // Helm says what is wrong with it
		}
	})
	c.Namespace = line.Value("namespace")
	return *c
}

// reach completes the flags from Helm's variables, which is also how `helm hpafix` passes its own flags on.
// Every command that hpafix prints from then on names the same cluster.
func (in *invocation) reach(c cluster.Connection, defaultNamespace string) cluster.Connection {
	getenv := in.env.Getenv
	c.Namespace = cmp.Or(c.Namespace, getenv("HELM_NAMESPACE"), defaultNamespace)
	c.Context = cmp.Or(c.Context, getenv("HELM_KUBECONTEXT"))
	c.APIServer = cmp.Or(c.APIServer, getenv("HELM_KUBEAPISERVER"))
	c.Token = cmp.Or(c.Token, getenv("HELM_KUBETOKEN"))
	c.CAFile = cmp.Or(c.CAFile, getenv("HELM_KUBECAFILE"))
	c.TLSServerName = cmp.Or(c.TLSServerName, getenv("HELM_KUBETLS_SERVER_NAME"))
	c.AsUser = cmp.Or(c.AsUser, getenv("HELM_KUBEASUSER"))
	if len(c.AsGroups) == 0 {
		c.AsGroups = config.SplitCommas([]string{getenv("HELM_KUBEASGROUPS")})
	}
	insecure, _ := strconv.ParseBool(getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	c.Insecure, c.Driver = c.Insecure || insecure, getenv("HELM_DRIVER")

	kubeconfig, server := c.Kubeconfig, ""
	if address, err := url.Parse(c.APIServer); err == nil {
		address.User = nil
		server = address.String()
	}
	// Helm hands its own --kubeconfig on as this variable.
	if inherited := filepath.SplitList(getenv("KUBECONFIG")); in.isHelmCommand() && len(inherited) == 1 {
		kubeconfig = cmp.Or(kubeconfig, inherited[0])
	}
	in.env.Host = in.env.Host.Reaching(kubeconfig, c.Context, server)
	return c
}
