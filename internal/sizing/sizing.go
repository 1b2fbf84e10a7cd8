// Package sizing reads the places that requests may come from. It invents no
// amount: each is one that the user or the chart stated.
package sizing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// measured lists the resources that can be missing from a metric.
var measured = []string{scaling.CPU, scaling.Memory}

// An Amount is a request or limit, and where it was stated.
type Amount struct {
	Quantity resource.Quantity
	// Text is the amount as its author spelled it.
	Text   string
	Origin string
}

func parseAmount(text, origin string) (Amount, error) {
	q, err := scaling.ParseQuantity(text)
	if err == nil && q.Sign() < 0 {
		err = fmt.Errorf("%s is negative", text)
	}
	return Amount{Quantity: q, Text: strings.TrimSpace(text), Origin: origin}, err
}

func readAmount(v manifest.Value, origin string) (Amount, error) {
	if kind := v.Kind(); kind != manifest.String && kind != manifest.Number {
		return Amount{}, v.Errorf("is %s, not a quantity", kind)
	}
	amount, err := parseAmount(v.Text(), origin)
	if err != nil {
		return Amount{}, v.Errorf("%w", err)
	}
	return amount, nil
}

// Sources are the places that fill a missing request. The zero value has none.
type Sources struct {
	Recommendations *Recommendations
	Toolkit         *Toolkit
	LastResort      map[string]Amount
}

// Request returns a container's request from the first source that has one.
func (s Sources) Request(w *scaling.Workload, c scaling.Container, name string) (Amount, bool) {
	for _, amount := range []Amount{s.Recommendations.request(w, c, name), s.Toolkit.request(w, c, name), s.LastResort[name]} {
		if amount.Quantity.Sign() > 0 {
			return amount, true
		}
	}
	return Amount{}, false
}

// Hint says why a source that knows the container had no request for it, as
// a sentence to append, or "".
func (s Sources) Hint(w *scaling.Workload, c scaling.Container, name string) string {
	if withheld := s.Recommendations.request(w, c, name); withheld.Text == krrUnknown {
		return fmt.Sprintf(" %s has %q for it, as KRR gives under an HPA unless run with --allow-hpa.", withheld.Origin, krrUnknown)
	}
	return ""
}

// ParseLastResort reads the requests of --requests.
func ParseLastResort(requests map[string]string) (map[string]Amount, error) {
	amounts := map[string]Amount{}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if !slices.Contains(measured, name) {
			return nil, manifest.Unknown("resource", name, measured)
		}
		amount, err := parseAmount(requests[name], "--requests")
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case amount.Quantity.IsZero():
			return nil, fmt.Errorf("%s: no utilization can be computed from a request of 0", name)
		case name == scaling.Memory && amount.Quantity.CmpInt64(scaling.Mebibyte) < 0:
			return nil, fmt.Errorf("%s: %s is less than 1Mi; write its unit, as in 128Mi", name, amount.Text)
		}
		amounts[name] = amount
	}
	return amounts, nil
}
