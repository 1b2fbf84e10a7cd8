// Package cluster is the only code in hpafix that reaches a Kubernetes cluster.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
)

// Connection holds the connection flags of Helm and kubectl. What is empty comes from the kubeconfig.
type Connection struct {
	Kubeconfig, Context, Namespace string
	// Cluster and User name entries of the kubeconfig, in place of those that the context names.
	Cluster, User            string
	APIServer, Token, CAFile string
	TLSServerName            string
	Insecure                 bool
	CertFile, KeyFile        string
	AsUser, AsUID            string
	AsGroups                 []string
	// Driver is HELM_DRIVER.
	Driver string
	// Shell is where the user types commands.
	Shell finding.Host
	// NamesContext makes each printed command name the context, even the current one.
	NamesContext bool
	// RequestTimeout is how long one request may take, or 0 for the default. A negative one sets no limit.
	RequestTimeout time.Duration
}

// A Cluster is where a release runs and is recorded.
type Cluster struct {
	Server, Namespace string
	// Shell says how the user's own commands reach it.
	Shell  finding.Host
	Client dynamic.Interface
	// Storage is the kind of Helm's records, or "" if they are not kept in the cluster.
	Storage string

	config *rest.Config
	// dryRun is the dryRun option of every write.
	dryRun []string
}

// storageKinds gives the kind of Helm's records for each HELM_DRIVER that has any.
var storageKinds = map[string]string{
	"": kindSecret, "secret": kindSecret, "secrets": kindSecret, "configmap": "ConfigMap", "configmaps": "ConfigMap",
}

// CheckDriver returns an error if Helm's records are out of reach.
func (c Connection) CheckDriver() error {
	if storageKinds[c.Driver] == "" {
		return fmt.Errorf("HELM_DRIVER is %q: hpafix can edit only the records of the secret and configmap drivers",
			c.Driver)
	}
	return nil
}

// Access returns the flags that a printed command repeats. A token or a password is never among them.
func (c Connection) Access() finding.Access {
	return finding.Access{
		Kubeconfig:    c.Kubeconfig,
		Context:       c.Context,
		Cluster:       c.Cluster,
		User:          c.User,
		Server:        withoutPassword(c.APIServer),
		CAFile:        c.CAFile,
		TLSServerName: c.TLSServerName,
		Insecure:      c.Insecure,
		CertFile:      c.CertFile,
		KeyFile:       c.KeyFile,
		AsUser:        c.AsUser,
		AsUID:         c.AsUID,
		AsGroups:      c.AsGroups,
	}
}

var userInfo = lazy.Regexp(`^(\w+://)?[^/]*@`)

// withoutPassword removes the user and password from a server's address, which may be HOST:PORT and so no URL.
func withoutPassword(server string) string { return userInfo().ReplaceAllString(server, "$1") }

func (c Connection) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	return rules
}

// Names returns the kubeconfig's entries of one kind: context, cluster or user. It is empty if that cannot be read.
func (c Connection) Names(kind string) []string {
	config, err := c.loadingRules().Load()
	if err != nil {
		return nil
	}
	switch kind {
	case "cluster":
		return slices.Sorted(maps.Keys(config.Clusters))
	case "user":
		return slices.Sorted(maps.Keys(config.AuthInfos))
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}

// NeedsKubeconfigForHelm reports whether the connection has a setting for which Helm has no flag.
func (c Connection) NeedsKubeconfigForHelm() bool {
	return cmp.Or(c.Cluster, c.User, c.CertFile, c.KeyFile) != ""
}

// WriteKubeconfigForHelm writes a file with a copy of the context that has those settings. The file holds names and
// paths alone. It returns a value for KUBECONFIG that lists this file and the user's own.
// The copy needs a new name, because Helms differ in which file wins if two define the same context.
func (c Connection) WriteKubeconfigForHelm(file, newName string) (string, error) {
	rules := c.loadingRules()
	own, err := rules.Load()
	if err != nil {
		return "", fmt.Errorf("kubeconfig: %w", err)
	}
	name := cmp.Or(c.Context, own.CurrentContext)
	context := own.Contexts[name]
	if name == "" {
		context = clientcmdapi.NewContext()
	}
	if context == nil {
		return "", fmt.Errorf("kubeconfig: context %q does not exist", name)
	}
	// Helm would silently ignore a cluster or user that the kubeconfig does not define.
	if c.Cluster != "" && own.Clusters[c.Cluster] == nil {
		return "", fmt.Errorf("kubeconfig: cluster %q does not exist", c.Cluster)
	}
	if c.User != "" && own.AuthInfos[c.User] == nil {
		return "", fmt.Errorf("kubeconfig: user %q does not exist", c.User)
	}
	context.Cluster = cmp.Or(c.Cluster, context.Cluster)
	context.AuthInfo = cmp.Or(c.User, context.AuthInfo)

	config := clientcmdapi.NewConfig()
	config.Contexts[newName] = context
	if c.CertFile != "" || c.KeyFile != "" {
		user, err := c.userWithCertificate(own.AuthInfos[context.AuthInfo])
		if err != nil {
			return "", err
		}
		context.AuthInfo = newName
		config.AuthInfos[context.AuthInfo] = user
	}
	if err := clientcmd.WriteToFile(*config, file); err != nil {
		return "", err
	}
	files := append([]string{file}, rules.GetLoadingPrecedence()...)
	return strings.Join(files, string(filepath.ListSeparator)), nil
}

// userWithCertificate returns a user who logs in with the client certificate. It keeps the impersonation
// settings of the context's own user, which may be nil.
func (c Connection) userWithCertificate(own *clientcmdapi.AuthInfo) (user *clientcmdapi.AuthInfo, err error) {
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, errors.New("--client-certificate and --client-key need each other")
	}
	user = clientcmdapi.NewAuthInfo()
	if user.ClientCertificate, err = filepath.Abs(c.CertFile); err != nil {
		return nil, err
	}
	if user.ClientKey, err = filepath.Abs(c.KeyFile); err != nil {
		return nil, err
	}
	if own != nil {
		user.Impersonate = own.Impersonate
		user.ImpersonateUID = own.ImpersonateUID
		user.ImpersonateGroups = own.ImpersonateGroups
		user.ImpersonateUserExtra = own.ImpersonateUserExtra
	}
	return user, nil
}

// Connect prepares a client. It sends nothing yet.
func Connect(c Connection) (*Cluster, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context}
	overrides.Context.Namespace = c.Namespace
	overrides.Context.Cluster = c.Cluster
	overrides.Context.AuthInfo = c.User
	overrides.ClusterInfo.Server = c.APIServer
	overrides.ClusterInfo.CertificateAuthority = c.CAFile
	overrides.ClusterInfo.TLSServerName = c.TLSServerName
	overrides.ClusterInfo.InsecureSkipTLSVerify = c.Insecure
	overrides.AuthInfo.Token = c.Token
	overrides.AuthInfo.ClientCertificate = c.CertFile
	overrides.AuthInfo.ClientKey = c.KeyFile
	overrides.AuthInfo.Impersonate = c.AsUser
	overrides.AuthInfo.ImpersonateUID = c.AsUID
	overrides.AuthInfo.ImpersonateGroups = c.AsGroups
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.loadingRules(), overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	// A printed command must reach this cluster even after the user has switched to another.
	if raw, err := loader.RawConfig(); err == nil && c.NamesContext {
		c.Shell = c.Shell.InContext(cmp.Or(c.Context, raw.CurrentContext))
	}
	config.QPS = 50
	config.Burst = 100
	timeout := cmp.Or(c.RequestTimeout, defaultRequestTimeout)
	config.Wrap(func(transport http.RoundTripper) http.RoundTripper { return timed{transport, timeout} })
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Cluster{
		Server:    withoutPassword(config.Host),
		Namespace: namespace,
		Shell:     c.Shell,
		Client:    client,
		Storage:   storageKinds[c.Driver],
		config:    config,
	}, nil
}

// DryRun returns the cluster as one that checks each write, and makes none.
func (c Cluster) DryRun() *Cluster {
	c.dryRun = []string{metav1.DryRunAll}
	return &c
}

// resource needs no discovery, since every kind in question has a regular plural.
func (c *Cluster) resource(apiVersion, kind, namespace string) dynamic.ResourceInterface {
	gvr := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion().WithResource(plural(kind))
	return c.Client.Resource(gvr).Namespace(namespace)
}

func plural(kind string) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return resource.Resource
}

// explain names the cause of a failed request.
func (c *Cluster) explain(doing string, err error) error {
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("no permission to %s: %w", doing, err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept your credentials: %w", c.Server, err)
	case unreachable:
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.Server, err)
	}
	return fmt.Errorf("cannot %s: %w", doing, err)
}
