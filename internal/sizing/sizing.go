// Package sizing reads the places that requests may come from. It invents no
// amount: each is one that the user or the chart stated.
package sizing

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
)

// measuredResources lists the resources whose requests a utilization metric can need.
var measuredResources = []string{scaling.CPU, scaling.Memory}

// An Amount is a request or limit, and where it was stated.
type Amount struct {
	Quantity resource.Quantity
	// Text is the amount as its author spelled it.
	Text   string
	Origin finding.Text
}

func parseAmount(text string, origin finding.Text) (Amount, error) {
	q, err := scaling.ParseQuantity(text)
	if err == nil && q.Sign() < 0 {
		err = fmt.Errorf("%s is negative", text)
	}
	return Amount{Quantity: q, Text: strings.TrimSpace(text), Origin: origin}, err
}

func readAmount(v manifest.Value, origin finding.Text) (Amount, error) {
	if kind := v.Kind(); kind != manifest.String && kind != manifest.Number {
		return Amount{}, v.Errorf("is %s, not a quantity", kind)
	}
	amount, err := parseAmount(v.Text(), origin)
	if err != nil {
		return Amount{}, v.Errorf("%w", err)
	}
	return amount, nil
}

// checkUnit refuses cpu in bytes. Kubernetes would take 250Mi for 262 million cores.
func (a Amount) checkUnit(name string) error {
	if name == scaling.CPU && strings.ContainsAny(a.Text[len(a.Text)-1:], "ikMGTPE") {
		return fmt.Errorf("%s is an amount of bytes; write cpu in cores or millicores, as in 2 or 250m", a.Text)
	}
	return nil
}

// A Source knows the requests of some containers.
type Source interface {
	Request(w *scaling.Workload, c scaling.Container, resource string) Answer
}

// An Answer is what a source knows about one request. The zero value means that it knows nothing.
type Answer struct {
	Amount
	// IsMeasured marks a measurement of what a container uses, rather than a request that someone chose.
	IsMeasured bool
	// Doubt says why the amount may be a mistake, in a sentence.
	Doubt finding.Text
	// Hint says why a source that knows the container has no amount, in a sentence.
	Hint finding.Text
}

// Found reports whether the answer has an amount above zero.
func (a Answer) Found() bool { return a.Quantity.Sign() > 0 }

// Sources is a Source that asks others in turn.
type Sources []Source

// Request returns the first amount, or failing that the first hint.
func (s Sources) Request(w *scaling.Workload, c scaling.Container, resource string) Answer {
	var none Answer
	for _, source := range s {
		answer := source.Request(w, c, resource)
		if answer.Found() {
			return answer
		}
		if none.Hint.IsZero() {
			none.Hint = answer.Hint
		}
	}
	return none
}

// LastResort is a Source with the same request, by resource, for every container.
type LastResort map[string]Amount

// Request implements Source.
func (l LastResort) Request(_ *scaling.Workload, _ scaling.Container, resource string) Answer {
	answer := Answer{Amount: l[resource]}
	if resource != scaling.CPU {
		return answer
	}
	// Ten or more whole cores for every container that lacks a request is most likely meant as millicores.
	if cores, err := strconv.Atoi(answer.Text); err == nil && cores >= 10 {
		answer.Doubt = finding.Textf("%s means %d whole cores; for millicores write %dm.",
			finding.Requests.As("cpu="+answer.Text), cores, cores)
	}
	return answer
}

// ParseLastResort parses the amounts of --requests, which are keyed by resource.
func ParseLastResort(requests map[string]string) (LastResort, error) {
	amounts := LastResort{}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if !slices.Contains(measuredResources, name) {
			return nil, manifest.Unknown("resource", name, measuredResources)
		}
		amount, err := parseLastResortAmount(name, requests[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		amounts[name] = amount
	}
	return amounts, nil
}

func parseLastResortAmount(name, text string) (Amount, error) {
	amount, err := parseAmount(text, finding.Textf("%s", finding.Requests))
	if err != nil {
		return Amount{}, err
	}
	if err := amount.checkUnit(name); err != nil {
		return Amount{}, err
	}
	if amount.Quantity.IsZero() {
		return Amount{}, errors.New("no utilization can be computed from a request of 0")
	}
	if name == scaling.Memory && amount.Quantity.CmpInt64(scaling.Mebibyte) < 0 {
		return Amount{}, fmt.Errorf("%s is less than 1Mi; write its unit, as in 128Mi", amount.Text)
	}
	return amount, nil
}

// MemoryRequestForUtilization returns the memory request at which this measured use is the target utilization. It
// rounds up to whole mebibytes.
func (a Amount) MemoryRequestForUtilization(percent int64) Amount {
	mebibytes := int64(math.Ceil(a.Quantity.AsApproximateFloat64() * 100 / float64(percent) / scaling.Mebibyte))
	request := resource.NewQuantity(mebibytes*scaling.Mebibyte, resource.BinarySI)
	origin := finding.Textf("%s: its %s is a use, so it is divided by the target of %d%%", a.Origin, a.Text, percent)
	return Amount{Quantity: *request, Text: request.String(), Origin: origin}
}
