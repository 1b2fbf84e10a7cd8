package scaling

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hpafix/hpafix/internal/manifest"
)

// Mebibyte is less memory than any pod runs in: an amount below it lacks its unit.
const Mebibyte = 1 << 20

// ParseQuantity reads an amount of a resource.
func ParseQuantity(text string) (resource.Quantity, error) {
	text = strings.TrimSpace(text)
	// Parsing or comparing 1e999999999 takes minutes, and "." passes for 0.
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	isShort := len(text) <= 64 && len(exponent) <= 3
	if isShort && strings.ContainsAny(text, "0123456789") {
		if q, err := resource.ParseQuantity(text); err == nil {
			return q, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%q is not a quantity such as 250m, 2 or 128Mi", text)
}

// Quantity reads a value as an amount of a resource.
func Quantity(v manifest.Value) (resource.Quantity, bool) {
	if !v.Exists() {
		return resource.Quantity{}, false
	}
	q, err := ParseQuantity(v.Text())
	return q, err == nil
}

// Share returns a percentage of an amount, rounded for people to read.
func Share(name string, amount resource.Quantity, percent int64) string {
	share := amount.AsApproximateFloat64() * float64(percent) / 100
	rounded := func(x, step float64) string { return strconv.FormatFloat(math.Round(x*step)/step, 'f', -1, 64) }
	switch {
	case name == CPU && share > 1:
		return rounded(share, 1000) + " cores"
	case name == CPU && share == 1:
		return "1 core"
	case name == CPU:
		return rounded(share*1000, 10) + "m"
	case share >= 1024*Mebibyte:
		return rounded(share/1024/Mebibyte, 100) + "Gi"
	}
	return rounded(share/Mebibyte, 10) + "Mi"
}

// Format writes cores or bytes for people to read.
func Format(name string, amount float64) string {
	const mostMilli = math.MaxInt64 / 2
	milli := int64(math.Round(min(amount*1000, mostMilli)))
	return Share(name, *resource.NewMilliQuantity(milli, resource.DecimalSI), 100)
}
