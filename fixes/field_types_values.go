package fixes

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/schema"
)

// checkValue checks a value, and all below it, against its field.
func (s *subject) checkValue(v manifest.Value, field *schema.Field) {
	if !v.IsSet() {
		return
	}
	switch field.Kind {
	case schema.Object:
		s.checkObject(v, field)
	case schema.List:
		s.checkList(v, field)
	case schema.Strings:
		s.expect(v, manifest.Map)
		for _, entry := range v.Fields() {
			s.checkQuotes(entry)
		}
	case schema.String:
		s.checkQuotes(v)
		if v.Kind() == manifest.String {
			s.checkString(v, field)
		}
	case schema.Integer:
		s.checkInteger(v, field)
	case schema.Boolean:
		s.checkBoolean(v)
	case schema.Quantity:
		s.checkQuantity(v)
	}
}

func (s *subject) checkObject(v manifest.Value, field *schema.Field) {
	s.expect(v, manifest.Map)
	if v.Kind() != manifest.Map {
		return
	}
	for name, value := range v.Fields() {
		if inner := field.Get(name); inner != nil {
			s.checkValue(value, inner)
		}
	}
	for _, inner := range field.Fields {
		if inner.Required && !v.Get(inner.Name).IsSet() {
			s.refuse(v.Get(inner.Name), "%s is missing, so it is rejected.", v.Get(inner.Name).Path()).
				Advise("State it.")
		}
	}
}

func (s *subject) checkList(v manifest.Value, field *schema.Field) {
	s.expect(v, manifest.List)
	if v.Kind() != manifest.List {
		return
	}
	items := v.Items()
	for _, item := range items {
		s.checkValue(item, field.Item)
	}
	needsItems := field.Name == "policies" && !s.IsKEDA()
	if needsItems && len(items) == 0 {
		s.refuse(v, "%s is empty, so it is rejected.", v.Path()).Advise("Remove it, which gives the default policies.").
			By(v.Delete())
	}
	// Last to first, and after all else, so that no edit finds its index moved.
	for _, item := range slices.Backward(items) {
		switch {
		case item.IsSet() || field.Item.Kind != schema.Object:
		case field.Name == "matchExpressions": // The API server does not validate a metric's selector.
			s.report(finding.Error, item, "%s is empty, so the metric is never computed.", item.Path()).
				Advise("Remove the entry.").By(item.Delete())
		default:
			s.refuse(item, "%s is empty, so it is rejected.", item.Path()).Advise("Remove the entry.").By(item.Delete())
		}
	}
}

// checkQuotes never shows the value, which in a trigger's metadata may be a password.
func (s *subject) checkQuotes(v manifest.Value) {
	if kind := v.Kind(); kind != manifest.Number && kind != manifest.Bool {
		s.expect(v, manifest.String)
		return
	}
	s.refuse(v, "%s is %s, where only a string is taken, so it is rejected.", v.Path(), v.Kind()).Advise("Quote it.").
		By(v.Set(quotedText(v)))
}

// quotedText keeps 1.10 as typed, but not 1e+06, which is how Helm prints a
// million and which KEDA cannot read as an integer.
func quotedText(v manifest.Value) string {
	if v.Kind() == manifest.Number && strings.Trim(v.Spelling(), "-.0123456789") == "" {
		return v.Spelling()
	}
	return v.Text()
}

// invalid reports a value that an HPA's validation refuses. KEDA's CRD does not
// know that validation, and admits a ScaledObject that it then makes no HPA from.
func (s *subject) invalid(v manifest.Value, ofHPA bool, rule string) *finding.Finding {
	if s.IsKEDA() && ofHPA {
		return s.report(finding.Error, v, "%s is %s, but %s, so KEDA cannot make its HPA.", v.Path(), show(v), rule)
	}
	return s.refuse(v, "%s is %s, but %s, so it is rejected.", v.Path(), show(v), rule)
}

// goesToHPA reports whether KEDA hands a value on to the HPA that it makes.
func goesToHPA(v manifest.Value) bool {
	path := v.Path()
	return slices.Contains(path, "horizontalPodAutoscalerConfig") || slices.Contains(path, "scaleTargetRef")
}

func (s *subject) checkString(v manifest.Value, field *schema.Field) {
	text := v.Str()
	if field.Enum != nil && !slices.Contains(field.Enum, text) {
		f := s.invalid(v, goesToHPA(v), "must be "+strings.Join(field.Enum, " or ")).Advise("Choose one.")
		differsInCase := func(choice string) bool { return strings.EqualFold(choice, text) }
		if i := slices.IndexFunc(field.Enum, differsInCase); i >= 0 {
			f.Advise("Write %s.", field.Enum[i]).By(v.Set(field.Enum[i]))
		}
	}
	if field.Check != nil && text != "" {
		if faults := field.Check(text); len(faults) > 0 {
			// Upstream's sentence names the format first, and ends in a regular expression.
			rule, _, _ := strings.Cut(faults[0], " (e.g.")
			rule = rule[max(strings.Index(rule, "must"), 0):]
			s.invalid(v, goesToHPA(v), rule).Advise("Correct it.")
		}
	}
}

func (s *subject) checkInteger(v manifest.Value, field *schema.Field) {
	number, ok := v.Int()
	isPercentage := strings.Contains(field.Name, "Utilization")
	if isPercentage {
		number, ok = percentage(v)
	}
	overflows := number > math.MaxInt32 && v.Path()[0] == "spec"
	switch {
	case !ok && isPercentage:
		s.refuse(v, "%s is %s, not a whole percentage above 0, so it is rejected.", v.Path(), show(v)).
			Advise("Write it as one: 80, not 0.8.")
	case !ok || overflows:
		s.refuse(v, "%s is %s, not a whole number of 32 bits, so it is rejected.", v.Path(), show(v)).
			Advise("State one, without a unit.")
	case v.Kind() == manifest.String:
		s.refuse(v, "%s is the string %s, so it is rejected.", v.Path(), show(v)).Advise("Write %d.", number).
			By(v.Set(number))
	case field.Max != 0 && number < field.Min:
		s.invalid(v, goesToHPA(v), "must be at least "+strconv.FormatInt(field.Min, 10)).Advise("Raise it.")
	case field.Max != 0 && number > field.Max:
		s.invalid(v, goesToHPA(v), "must be at most "+strconv.FormatInt(field.Max, 10)).Advise("Lower it.")
	}
}

func (s *subject) checkBoolean(v manifest.Value) {
	if v.Kind() == manifest.Bool {
		return
	}
	f := s.refuse(v, "%s is %s, not true or false, so it is rejected.", v.Path(), show(v)).
		Advise("Write one of them, without quotes.")
	if text := strings.ToLower(v.Str()); text == "true" || text == "false" {
		f.By(v.Set(text == "true"))
	}
}

// checkQuantity checks a metric's target or a tolerance. An autoscaler has no other quantity.
func (s *subject) checkQuantity(v manifest.Value) {
	if hasPercentSign(v) && isMeasuredTarget(v) {
		return // checkTarget and average-value report a percentage
	}
	amount, isQuantity := scaling.Quantity(v)
	_, isWhole := v.Int()
	isUnquotedFraction := v.Kind() == manifest.Number && !isWhole
	switch {
	case !isQuantity:
		s.expectQuantity(v)
	case v.Key() != "tolerance":
		if amount.Sign() <= 0 {
			s.invalid(v, false, "must be above 0").Advise("Raise it.")
		}
	case s.IsKEDA() && isUnquotedFraction:
		s.refuse(v, "%s is a fraction, which KEDA takes only as a string, so it is rejected.", v.Path()).
			Advise("Quote it.").By(v.Set(v.Text()))
	default:
		s.checkTolerance(v, amount.AsApproximateFloat64())
	}
}

func (s *subject) checkTolerance(v manifest.Value, fraction float64) {
	cluster := s.pass.cluster()
	switch isIgnored := cluster.Minor < scaling.ToleranceFrom; {
	case isIgnored && !cluster.Assumed:
		s.report(finding.Warning, v, "%s has no effect on %s, which keeps the tolerance of 10%%.", v.Path(), cluster).
			Advise("Upgrade to 1.%d for it to count.", scaling.ToleranceFrom)
	case fraction < 0 && isIgnored:
		s.report(finding.Warning, v, "%s is negative, which Kubernetes 1.%d and later reject.", v.Path(),
			scaling.ToleranceFrom).
			Advise("Raise it.").Refusal = finding.Possible
	case fraction < 0:
		s.invalid(v, true, "must not be negative").Advise("Raise it.")
	case fraction >= 1 && v.Parent().Key() == "scaleDown":
		s.report(finding.Warning, v, "%s is %s, which means %.0f%%, so it never scales down.", v.Path(), show(v),
			100*fraction).
			Advise("Write a fraction, such as %g for %g%%.", fraction/100, fraction)
	case isIgnored:
		s.report(finding.Info, v, "%s counts from Kubernetes 1.%d, and this is %s.", v.Path(), scaling.ToleranceFrom,
			cluster).
			Advise("An older cluster keeps the tolerance of 10%%.")
	}
}

// isMeasuredTarget reports whether v is the target value of a metric on cpu or memory.
func isMeasuredTarget(v manifest.Value) bool {
	const entry = 3 // spec.metrics[i]
	path := v.Path()
	if len(path) <= entry {
		return false
	}
	m := scaling.ReadMetric(v.Object().Get(path[:entry]...))
	return isResourceAmount(m) && slices.Equal(m.TargetValue.Path(), path)
}
