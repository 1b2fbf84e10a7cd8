// Package cluster is the only code in hpafix that reaches a Kubernetes cluster.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hpafix/hpafix/internal/finding"
)

// Connection holds Helm's cluster settings. What is empty comes from the kubeconfig.
type Connection struct {
	Kubeconfig, Context, Namespace string
	APIServer, Token, CAFile       string
	TLSServerName                  string
	Insecure                       bool
	AsUser                         string
	AsGroups                       []string
	// Driver is HELM_DRIVER.
	Driver string
	// Shell is where the user types commands.
	Shell finding.Host
	// NamesContext makes each printed command name the context, even the current one.
	NamesContext bool
	// RequestTimeout is how long one request may take, or 0 for the default.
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
	// dryRun is that of every write.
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

// Connect prepares a client. It sends nothing yet.
func Connect(c Connection) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context}
	overrides.Context.Namespace = c.Namespace
	overrides.ClusterInfo.Server = c.APIServer
	overrides.ClusterInfo.CertificateAuthority = c.CAFile
	overrides.ClusterInfo.TLSServerName = c.TLSServerName
	overrides.ClusterInfo.InsecureSkipTLSVerify = c.Insecure
	overrides.AuthInfo.Token = c.Token
	overrides.AuthInfo.Impersonate = c.AsUser
	overrides.AuthInfo.ImpersonateGroups = c.AsGroups
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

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
	config.QPS, config.Burst = 50, 100
	timeout := cmp.Or(c.RequestTimeout, defaultRequestTimeout)
	config.Wrap(func(transport http.RoundTripper) http.RoundTripper { return timed{transport, timeout} })
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return &Cluster{
		Server: config.Host, Shell: c.Shell, Namespace: namespace, Client: client, Storage: storageKinds[c.Driver],
		config: config,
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
