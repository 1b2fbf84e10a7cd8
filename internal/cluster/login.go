package cluster

import (
	"errors"
	"net/http"
	"time"

	// Helm accepts a kubeconfig with auth-provider: oidc, so hpafix does too.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
)

const defaultRequestTimeout = 30 * time.Second

// timed is a transport that gives each request a timeout. The timeout starts after any credential plugin has run,
// because a person may take minutes to log in.
type timed struct {
	http.RoundTripper
	timeout time.Duration
}

func (t timed) RoundTrip(request *http.Request) (*http.Response, error) {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := http.Client{Transport: t.RoundTripper, Timeout: t.timeout, CheckRedirect: noRedirect}
	response, err := client.Do(request)
	return response, errors.Unwrap(err) // the caller's own client adds the URL
}
