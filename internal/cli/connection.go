package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hpafix/hpafix/internal/cluster"
	"github.com/hpafix/hpafix/internal/config"
	"github.com/hpafix/hpafix/internal/finding"
)

// connectionAnnotation marks a connection flag. Its value is the flag's name in kubectl.
const connectionAnnotation = "connection"

// kubectlFlags returns kubectl's flags for reaching a cluster, bound to c.
func kubectlFlags(c *cluster.Connection) *pflag.FlagSet {
	f := newFlagSet()
	f.StringVar(&c.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`")
	f.StringVar(&c.Context, "context", "", "the kubeconfig's context, by `NAME`")
	f.StringVar(&c.Cluster, "cluster", "", "the kubeconfig's cluster, by `NAME`")
	f.StringVar(&c.User, "user", "", "the kubeconfig's user, by `NAME`")
	f.StringVarP(&c.APIServer, "server", "s", "", "the API server's `URL`")
	f.StringVar(&c.Token, "token", "", "a bearer `TOKEN`")
	f.StringVar(&c.CertFile, "client-certificate", "", "log in with the certificate in this `FILE`")
	f.StringVar(&c.KeyFile, "client-key", "", "the `FILE` with that certificate's key")
	f.StringVar(&c.CAFile, "certificate-authority", "", "the certificate authority's `FILE`")
	f.StringVar(&c.TLSServerName, "tls-server-name", "", "the `NAME` to check the server's certificate for")
	f.BoolVar(&c.Insecure, "insecure-skip-tls-verify", false, "do not check the server's certificate")
	f.StringVar(&c.AsUser, "as", "", "act as this `USER`")
	f.StringArrayVar(&c.AsGroups, "as-group", nil, "act as this `GROUP`")
	f.StringVar(&c.AsUID, "as-uid", "", "act as the user with this `UID`")
	f.Func("request-timeout", "the `DURATION` that one request may take, or 0 for no limit (default: 30s)",
		func(text string) (err error) {
			c.RequestTimeout, err = parseTimeout(text)
			return err
		})
	f.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{connectionAnnotation: {flag.Name}}
	})
	return f
}

// parseTimeout reads --request-timeout as kubectl does: a bare number counts seconds, and 0 sets no limit.
func parseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return 0, errors.New("write a duration such as 10s or 2m, or 0 for no limit")
	}
	if timeout == 0 {
		return -1, nil // In a Connection, 0 means the default, and a negative timeout means no limit.
	}
	return timeout, nil
}

// kubectlName returns the name that a connection flag has in kubectl, and "" for any other flag and for nil.
func kubectlName(flag *pflag.Flag) string {
	if flag == nil || flag.Annotations[connectionAnnotation] == nil {
		return ""
	}
	return flag.Annotations[connectionAnnotation][0]
}

// declareConnection declares the flags for reaching a cluster, under kubectl's names and under Helm's.
func declareConnection(f *pflag.FlagSet) *cluster.Connection {
	c := &cluster.Connection{}
	addWithHelmNames(f, kubectlFlags(c))
	return c
}

// addWithHelmNames adds kubectl's flags to f. Each that Helm names otherwise is added under that name too.
func addWithHelmNames(f, kubectl *pflag.FlagSet) {
	kubectl.VisitAll(func(flag *pflag.Flag) {
		f.AddFlag(flag)
		name := finding.HelmFlags[flag.Name]
		if name == "" || name == flag.Name {
			return
		}
		alias := *flag
		alias.Name = name
		alias.Shorthand = ""
		f.AddFlag(&alias)
	})
}

// declareFluxConnection is declareConnection for `hpafix flux`, which takes a context for each cluster.
// The other flags apply to every context.
func declareFluxConnection(f *pflag.FlagSet) (shared *cluster.Connection, contexts *[]string) {
	shared = &cluster.Connection{}
	repeatable := newFlagSet()
	contexts = repeatable.StringArray("context", nil,
		"adopt the releases that run in this `CONTEXT`, so that replicas can go; give one for each --path, in order")
	kubectl := kubectlFlags(shared)
	context := kubectl.Lookup("context")
	context.Value = repeatable.Lookup("context").Value
	context.Usage = repeatable.Lookup("context").Usage
	context.DefValue = repeatable.Lookup("context").DefValue
	addWithHelmNames(f, kubectl)
	return shared, contexts
}

// firstConnectionFlag returns the name of a connection flag that the user gave, or "".
func firstConnectionFlag(f *pflag.FlagSet) (name string) {
	f.Visit(func(flag *pflag.Flag) {
		if name == "" && kubectlName(flag) != "" {
			name = flag.Name
		}
	})
	return name
}

// withoutConnectionFlags returns arguments that are safe to print. It keeps the contexts, and drops every other
// connection flag, since one may hold a token or a password. The host adds back those that are no secret.
func withoutConnectionFlags(f *pflag.FlagSet, args []string) (kept []string) {
	for len(args) > 0 && args[0] != "--" {
		flag, before, count := leadingFlag(f, args)
		name := kubectlName(flag)
		switch {
		case name == "" || name == "context":
			kept = append(kept, args[:count]...)
		case before != "":
			kept = append(kept, "-"+before)
		}
		args = args[count:]
	}
	return slices.Concat(kept, args)
}

// leadingFlag returns the flag that args start with, or nil, and how many arguments it takes up with its value. If
// short flags are joined, as in -ys URL, flag is the one that takes a value, and before holds the letters in front of
// it.
func leadingFlag(f *pflag.FlagSet, args []string) (flag *pflag.Flag, before string, count int) {
	withValue := min(2, len(args))
	if long, isLong := strings.CutPrefix(args[0], "--"); isLong {
		name, _, hasValue := strings.Cut(long, "=")
		flag = f.Lookup(name)
		if hasValue || !takesValue(flag) {
			return flag, "", 1
		}
		return flag, "", withValue
	}
	letters, isShort := strings.CutPrefix(args[0], "-")
	for i := 0; isShort && i < len(letters); i++ {
		flag = f.ShorthandLookup(letters[i : i+1])
		if !takesValue(flag) {
			continue
		}
		if i == len(letters)-1 {
			return flag, letters[:i], withValue
		}
		return flag, letters[:i], 1
	}
	return nil, "", 1
}

// takesValue reports whether a flag needs a value. It is false for nil.
func takesValue(flag *pflag.Flag) bool { return flag != nil && flag.NoOptDefVal == "" }

// resolveConnection completes the flags from Helm's variables, which is also how `helm hpafix` gets Helm's flags.
// Every command that hpafix prints from then on names the same cluster.
func (in *invocation) resolveConnection(c cluster.Connection, defaultNamespace string) cluster.Connection {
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
	c.Insecure = c.Insecure || insecure
	c.Driver = getenv("HELM_DRIVER")

	access := c.Access()
	// Helm hands its own --kubeconfig on as this variable.
	inherited := filepath.SplitList(getenv("KUBECONFIG"))
	if in.isHelmCommand() && len(inherited) == 1 {
		access.Kubeconfig = cmp.Or(access.Kubeconfig, inherited[0])
	}
	in.env.Host = in.env.Host.Reaching(access)
	return c
}
