package cluster

import (
	"cmp"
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

	"github.com/hpafix/hpafix/internal/lazy"
)

// PrometheusOptions say how to reach Prometheus, or another server with the same API.
type PrometheusOptions struct {
	// Address is a URL, or NAMESPACE/SERVICE:PORT[/PATH] for the API server's proxy.
	Address string
	// Headers are written NAME: VALUE.
	Headers []string
	// Selector holds label matchers that every query gets.
	Selector, CAFile, Token string
}

// A Prometheus answers queries, one at a time.
type Prometheus struct {
	name     string
	base     *url.URL
	client   *http.Client
	header   http.Header
	matchers []string
	// secrets are masked wherever a message quotes the server.
	secrets []string
	// method is POST, which takes a query of any length, unless a proxy or gateway allows only GET.
	method string
	// largest limits the size of queries after a timeout, so that the next ones do not wait for the same timeout. The
	// limit ends at growAt, because the cause may pass.
	largest size
	growAt  time.Time
	// hasReplied is set once a query has succeeded.
	hasReplied bool
	// warnings holds the server's first few warnings. It may repeat a warning with other numbers in each reply.
	warnings []string
	// giveUpAt is when failed queries are no longer halved, because the server has stopped answering. Each reply
	// postpones it.
	giveUpAt time.Time
}

// Prometheus prepares a client. It sends nothing yet.
func (c *Cluster) Prometheus(o PrometheusOptions) (p *Prometheus, err error) {
	p = &Prometheus{header: http.Header{}, method: http.MethodPost, giveUpAt: time.Now().Add(patience)}
	if p.matchers, err = parseMatchers(o.Selector); err != nil {
		return nil, err
	}
	if token := strings.TrimSpace(o.Token); token != "" {
		o.Headers = append([]string{"Authorization: Bearer " + token}, o.Headers...)
	}
	for _, line := range o.Headers {
		name, value, isPair := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		isValid := httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		if !isPair || !isValid {
			return nil, errors.New("--prometheus-header takes 'NAME: VALUE', and a value or token is one line")
		}
		p.header.Set(name, value)
		p.secrets = append(p.secrets, strings.Fields(value)...)
	}
	if err := p.connect(c, o); err != nil {
		return nil, err
	}
	return p, nil
}

// serviceAddress matches NAMESPACE/SERVICE:PORT[/PATH]. Its groups are the namespace, the service with its port, and
// the path.
var serviceAddress = lazy.Regexp(`^([a-z0-9-]+)/((?:https?:)?[a-z0-9-]+:[a-z0-9-]+)([/?].*)?$`)

// connect sets up the HTTP client, for a URL or for a service behind the API server's proxy.
func (p *Prometheus) connect(c *Cluster, o PrometheusOptions) error {
	config := &rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: o.CAFile}}
	address := o.Address
	if match := serviceAddress().FindStringSubmatch(address); match != nil {
		if p.header.Get("Authorization") != "" || o.CAFile != "" {
			return errors.New("the API server's proxy passes on no token and takes no CA; give --prometheus a URL")
		}
		server, _, err := rest.DefaultServerUrlFor(c.config)
		if err != nil {
			return err
		}
		namespace := match[1]
		service := match[2]
		path := match[3]
		// POST would need the right to create services/proxy, which lets a user write to any service.
		p.method = http.MethodGet
		p.name = namespace + "/" + service
		config = c.config
		address = server.JoinPath("api/v1/namespaces", namespace, "services", service, "proxy").String() + path
	}
	base, err := url.Parse(address)
	if err != nil || !isHTTP(base) {
		return errors.New("--prometheus takes a URL such as http://localhost:9090, or NAMESPACE/SERVICE:PORT")
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return fmt.Errorf("--prometheus-ca: %w", err)
	}
	password, _ := base.User.Password()
	p.secrets = append(p.secrets, password)
	p.name = cmp.Or(p.name, base.Host)
	p.base = base
	p.client = &http.Client{Transport: transport, Timeout: time.Minute, CheckRedirect: p.checkRedirect}
	return nil
}

func isHTTP(u *url.URL) bool {
	return slices.Contains([]string{"http", "https"}, u.Scheme) && u.Host != ""
}

// checkRedirect allows a few redirects, and only within the server that the user has named.
func (p *Prometheus) checkRedirect(next *http.Request, before []*http.Request) error {
	const maxRedirects = 5
	isSameServer := next.URL.Scheme == p.base.Scheme && next.URL.Host == p.base.Host
	if !isSameServer || len(before) > maxRedirects {
		return fmt.Errorf("it redirects to %s, a login page perhaps; hpafix asks the given address alone",
			next.URL.Host)
	}
	return nil
}

// parseMatchers splits a selector into label matchers. It also accepts values without quotes, because a shell strips
// them.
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
		labelAndOperator := parts[1] + parts[2]
		// The value is in one of three groups: in double quotes, in single quotes, or bare.
		value := cmp.Or(parts[3], strconv.Quote(parts[4]+parts[5]))
		matchers = append(matchers, labelAndOperator+value)
		rest = rest[len(parts[0]):]
	}
	return matchers, nil
}

// selector returns the label matchers of a query, with the user's own after them.
func (p *Prometheus) selector(matchers ...string) string {
	return "{" + strings.Join(slices.Concat(matchers, p.matchers), ",") + "}"
}

// anyOf returns the matcher for a label that has any of some patterns.
func anyOf(label string, patterns []string) string {
	distinct := slices.Compact(slices.Sorted(slices.Values(patterns)))
	return label + "=~" + strconv.Quote(strings.Join(distinct, "|"))
}
