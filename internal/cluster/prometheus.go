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

// A Prometheus answers queries, one at a time.
type Prometheus struct {
	name     string
	base     *url.URL
	client   *http.Client
	header   http.Header
	matchers []string
	// secrets are blanked in all that the server says.
	secrets []string
	// method is POST, which takes a query of any length, unless the way to the server allows only GET.
	method string
	// largest is the size to which timeouts have cut the queries, so that the next ones do not wait for the same
	// timeout. It holds until growAt, since the cause may pass.
	largest size
	growAt  time.Time
	// hasReplied is set once a query has succeeded.
	hasReplied bool
	// warnings has the server's first few. It may send one with other numbers in each reply.
	warnings []string
	// giveUpAt ends the halving of queries for a server that has stopped answering. Each reply moves it.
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
		// POST would need the right to create services/proxy, which lets a user write to any service.
		p.method = http.MethodGet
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
	p.client = &http.Client{Transport: transport, Timeout: time.Minute}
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

// selector returns the label matchers of a query, with the user's own after them.
func (p *Prometheus) selector(matchers ...string) string {
	return "{" + strings.Join(slices.Concat(matchers, p.matchers), ",") + "}"
}

// anyOf returns the matcher for a label that has any of some patterns.
func anyOf(label string, patterns []string) string {
	distinct := slices.Compact(slices.Sorted(slices.Values(patterns)))
	return label + "=~" + strconv.Quote(strings.Join(distinct, "|"))
}
