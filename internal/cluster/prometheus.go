package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/rest"

	"github.com/hpafix/hpafix/internal/manifest"
)

// PrometheusOptions say how to reach a Prometheus, or what speaks its API.
type PrometheusOptions struct {
	// Address is a URL, or NAMESPACE/SERVICE:PORT[/PATH] for the API server's proxy.
	Address string
	// Headers are written NAME: VALUE.
	Headers []string
	// Selector holds label matchers that every query gets.
	Selector, CAFile, Token string
}

// A Prometheus answers range queries.
type Prometheus struct {
	name     string
	base     *url.URL
	client   *http.Client
	header   http.Header
	matchers []string
	// secrets are blanked in all that the server says.
	secrets []string
}

// Prometheus prepares a client. It sends nothing yet.
func (c *Cluster) Prometheus(o PrometheusOptions) (p *Prometheus, err error) {
	p = &Prometheus{header: http.Header{}}
	if p.matchers, err = parseMatchers(o.Selector); err != nil {
		return nil, err
	}
	if token := strings.TrimSpace(o.Token); token != "" {
		o.Headers = append([]string{"Authorization: Bearer " + token}, o.Headers...)
	}
	for _, line := range o.Headers {
		name, value, isPair := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		if !isPair || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--prometheus-header takes 'NAME: VALUE', and a value or token is one line")
		}
		p.header.Set(name, value)
		p.secrets = append(p.secrets, strings.Fields(value)...)
	}
	if err := p.connect(c, o); err != nil {
		return nil, err
	}
	p.client.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		if next.URL.Scheme != p.base.Scheme || next.URL.Host != p.base.Host || len(before) > 5 {
			return fmt.Errorf("it redirects to %s, a login page perhaps; hpafix asks the given address alone",
				next.URL.Host)
		}
		return nil
	}
	return p, nil
}

func (p *Prometheus) connect(c *Cluster, o PrometheusOptions) error {
	config, address := &rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: o.CAFile}}, o.Address
	service := regexp.MustCompile(`^([a-z0-9-]+)/((?:https?:)?[a-z0-9-]+:[a-z0-9-]+)([/?].*)?$`).
		FindStringSubmatch(address)
	if service != nil {
		if p.header.Get("Authorization") != "" || o.CAFile != "" {
			return errors.New("the API server's proxy passes on no token and takes no CA; give --prometheus a URL")
		}
		server, _, err := rest.DefaultServerUrlFor(c.config)
		if err != nil {
			return err
		}
		config, p.name = c.config, service[1]+"/"+service[2]
		address = server.JoinPath("api/v1/namespaces", service[1], "services", service[2], "proxy").String() +
			service[3]
	}
	base, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"http", "https"}, base.Scheme) || base.Host == "" {
		return errors.New("--prometheus takes a URL such as http://localhost:9090, or NAMESPACE/SERVICE:PORT")
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return fmt.Errorf("--prometheus-ca: %w", err)
	}
	password, _ := base.User.Password()
	p.name, p.base, p.secrets = cmp.Or(p.name, base.Host), base, append(p.secrets, password)
	p.client = &http.Client{Transport: transport, Timeout: 2 * time.Minute}
	return nil
}

// parseMatchers takes values without quotes too, since a shell strips them.
func parseMatchers(selector string) (matchers []string, err error) {
	matcher := regexp.MustCompile(
		`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^\s,"'{}=]+))\s*(?:,|$)`)
	rest := strings.TrimSpace(selector)
	if strings.HasPrefix(rest, "{") {
		rest = strings.TrimSuffix(rest[1:], "}")
	}
	for rest != "" {
		parts := matcher.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`--prometheus-selector: %q is not a list of matchers such as cluster="prod"`,
				selector)
		}
		matchers = append(matchers, parts[1]+parts[2]+cmp.Or(parts[3], strconv.Quote(parts[4]+parts[5])))
		rest = rest[len(parts[0]):]
	}
	return matchers, nil
}

// An answer is Prometheus', or the API server's refusal to pass the query on.
type answer struct {
	Status, Error, Message string
	Warnings               []string
	Data                   struct {
		Result []struct {
			Metric map[string]string
			Values [][2]json.RawMessage
		}
	}
}

var errTooLarge = errors.New("even the smallest query fails")

// isTooLarge tells Prometheus' own timeout from the 503 of a server that is down.
func isTooLarge(status int, body []byte) bool {
	return status == http.StatusUnprocessableEntity ||
		status == http.StatusServiceUnavailable && regexp.MustCompile(`(?i)timeout|timed out`).Match(body)
}

// query tries again while the server is busy.
func (p *Prometheus) query(ctx context.Context, parameters url.Values) (*answer, error) {
	target, all := p.base.JoinPath("api/v1/query_range"), p.base.Query()
	for name, values := range parameters {
		all[name] = values
	}
	target.RawQuery = all.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request.Header, request.Host = p.header.Clone(), cmp.Or(p.header.Get("Host"), request.Host)
	for pause := time.Second / 2; ; pause *= 2 {
		response, err := p.client.Do(request)
		if err != nil {
			return nil, errors.Unwrap(err) // without the URL, which is long and may hold a secret
		}
		body, err := manifest.ReadAll("its answer", response.Body, 0)
		if err = cmp.Or(err, response.Body.Close()); err != nil {
			return nil, err
		}
		if isTooLarge(response.StatusCode, body) {
			_, err := p.read(response, body)
			return nil, fmt.Errorf("%w: %w", errTooLarge, err)
		}
		busy := []int{http.StatusTooManyRequests, http.StatusServiceUnavailable}
		if !slices.Contains(busy, response.StatusCode) || pause > 4*time.Second {
			return p.read(response, body)
		}
		asked, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		time.Sleep(max(pause, time.Duration(min(asked, 30))*time.Second))
	}
}

func (p *Prometheus) read(response *http.Response, body []byte) (*answer, error) {
	var a answer
	unreadable := json.Unmarshal(body, &a)
	switch said := cmp.Or(a.Error, a.Message); {
	case said != "":
		return nil, errors.New(p.brief(said))
	case response.StatusCode != http.StatusOK && strings.HasPrefix(strings.TrimSpace(string(body))+"<", "<"):
		return nil, errors.New(p.brief(response.Status))
	case response.StatusCode != http.StatusOK:
		return nil, errors.New(p.brief(response.Status + ": " + string(body)))
	case unreadable != nil || a.Status != "success":
		return nil, errors.New("the answer is not Prometheus'; a login page, perhaps")
	}
	return &a, nil
}

// brief makes the server's words one short line, without any secret that it echoes.
func (p *Prometheus) brief(said string) string {
	for _, secret := range p.secrets {
		if len(secret) >= 4 && secret != "Bearer" {
			said = strings.ReplaceAll(said, secret, "***")
		}
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(said), " "))
}
