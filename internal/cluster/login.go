package cluster

import (
	"context"
	"io"
	"net/http"
	"time"

	// Helm takes auth-provider: oidc, so hpafix does too.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
)

const requestTimeout = 30 * time.Second

// timed bounds each request from when it is sent. It lies below the credential
// plugins, since a person may take minutes to log in.
type timed struct{ http.RoundTripper }

func (t timed) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	response, err := t.RoundTripper.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
