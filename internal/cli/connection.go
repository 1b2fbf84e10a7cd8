package cli

import (
	"cmp"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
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

// withHelmVariables completes the flags from Helm's variables, which is also
// how `helm hpafix` passes its own flags on.
func withHelmVariables(c cluster.Connection, l layers) cluster.Connection {
	c.Namespace = cmp.Or(l.flags.Namespace, os.Getenv("HELM_NAMESPACE"), l.file.Namespace)
	c.Context = cmp.Or(c.Context, os.Getenv("HELM_KUBECONTEXT"))
	c.APIServer = cmp.Or(c.APIServer, os.Getenv("HELM_KUBEAPISERVER"))
	c.Token = cmp.Or(c.Token, os.Getenv("HELM_KUBETOKEN"))
	c.CAFile = cmp.Or(c.CAFile, os.Getenv("HELM_KUBECAFILE"))
	c.TLSServerName = cmp.Or(c.TLSServerName, os.Getenv("HELM_KUBETLS_SERVER_NAME"))
	c.AsUser = cmp.Or(c.AsUser, os.Getenv("HELM_KUBEASUSER"))
	if len(c.AsGroups) == 0 {
		c.AsGroups = config.SplitCommas([]string{os.Getenv("HELM_KUBEASGROUPS")})
	}
	insecure, _ := strconv.ParseBool(os.Getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	c.Insecure = c.Insecure || insecure
	c.Driver = os.Getenv("HELM_DRIVER")
	return c
}
