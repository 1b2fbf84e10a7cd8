package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/manifest"
)

// These errors mark the failures that a smaller query may avoid.
var (
	errTooLarge = errors.New("the query fails, also in smaller parts")
	errTooSlow  = errors.New("the query takes too long, also in smaller parts")
)

// cloudflareTimeout is the status with which Cloudflare reports a server that is too slow.
const cloudflareTimeout = 524

var mentionsTimeout = lazy.Regexp(`(?i)timeout|timed out|deadline exceeded`)

// query asks one endpoint of the API, and tries again while the server is busy.
func (p *Prometheus) query(ctx context.Context, endpoint string, parameters url.Values) (Reply, error) {
	const longestPause = 4 * time.Second
	for pause := time.Second / 2; ; pause *= 2 {
		response, body, err := p.exchange(ctx, endpoint, parameters)
		if err != nil {
			return Reply{}, err
		}
		reply, err := p.readReply(response, body)
		switch {
		case err == nil:
			p.hasReplied = true
			p.giveUpAt = time.Now().Add(patience)
			return reply, nil
		case isTooLarge(response.StatusCode):
			return Reply{}, fmt.Errorf("%w: %w", errTooLarge, err)
		case isTooSlow(response.StatusCode, body):
			return Reply{}, fmt.Errorf("%w: %w", errTooSlow, err)
		case !isBusy(response.StatusCode), pause > longestPause:
			return Reply{}, err
		}
		retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		select {
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		case <-time.After(max(pause, time.Duration(min(retryAfter, 30))*time.Second)):
		}
	}
}

func isTooLarge(status int) bool {
	return slices.Contains([]int{
		http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong,
		http.StatusRequestHeaderFieldsTooLarge,
	}, status)
}

func isTooSlow(status int, body []byte) bool {
	// Prometheus reports its own timeout as 503, which is also the status of a server that is down.
	if status == http.StatusServiceUnavailable {
		return mentionsTimeout().Match(body)
	}
	return slices.Contains([]int{http.StatusGatewayTimeout, http.StatusRequestTimeout, cloudflareTimeout}, status)
}

func isBusy(status int) bool {
	busy := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable}
	return slices.Contains(busy, status)
}

// exchange sends one request and reads its response. If a gateway refuses POST, this query and all later ones use GET.
func (p *Prometheus) exchange(
	ctx context.Context, endpoint string, parameters url.Values,
) (*http.Response, []byte, error) {
	request, err := p.newRequest(ctx, endpoint, parameters)
	if err != nil {
		return nil, nil, withoutURL(err)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, nil, markTransportError(withoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	isFirstPOST := p.method == http.MethodPost && !p.hasReplied
	if isFirstPOST && refusesPOST(response) {
		p.method = http.MethodGet
		return p.exchange(ctx, endpoint, parameters)
	}
	body, err := manifest.ReadAll("its reply", response.Body, 0)
	if err != nil {
		return nil, nil, markTransportError(err)
	}
	return response, body, nil
}

func (p *Prometheus) newRequest(ctx context.Context, endpoint string, parameters url.Values) (*http.Request, error) {
	target := p.base.JoinPath("api/v1", endpoint)
	header := p.header.Clone()
	var form io.Reader
	if p.method == http.MethodPost {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
		form = strings.NewReader(parameters.Encode())
	} else {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+parameters.Encode(), "&")
	}
	request, err := http.NewRequestWithContext(ctx, p.method, target.String(), form)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	return request, nil
}

// refusesPOST reports whether a response may mean that POST is not allowed. That includes a redirect that has turned
// the request into a GET, and so has lost the query.
func refusesPOST(response *http.Response) bool {
	refusals := []int{
		http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusNotImplemented,
	}
	return slices.Contains(refusals, response.StatusCode) || response.Request.Method != http.MethodPost
}

// withoutURL removes the URL from an error, because it is long and may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// markTransportError marks a reply that came too late or broke off. It leaves a failure to connect as it is.
func markTransportError(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", errTooSlow, err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("%w (%w)", errCutOff, err)
	}
	return err
}
