package report

import (
	"fmt"
	"strings"

	"github.com/hpafix/hpafix/internal/scaling"
	"github.com/hpafix/hpafix/internal/suggest"
)

// comparison sets today beside the suggestion. It gives the rescales only as a ratio, since a replay
// counts fewer than a cluster makes.
func comparison(advice *suggest.Advice) []string {
	lines := []string{"Replayed:", "  today      " + forecast(advice.Today), "  suggested  " + forecast(advice.New)}
	switch {
	case advice.Today == advice.New:
	case advice.Today.Rescales == 0 && advice.New.Rescales == 0:
		lines = append(lines, "  The count does not move, today or as suggested.")
	case advice.Today.Rescales == 0:
		lines = append(lines, "  Today the count does not move. As suggested, it follows the load.")
	default:
		lines = append(lines, "  Compared with today, the count "+howOften(advice.Today, advice.New)+".")
	}
	return lines
}

// tuningComments says what --calm sets, and at what price.
func tuningComments(advice *suggest.Advice) []string {
	tuning := advice.Tuning
	if tuning == nil {
		return nil
	}
	if tuning.IsInForce {
		return []string{fmt.Sprintf("--calm has tuned it already, to a scale-down window of %s, and keeps that.",
			tuning.Window)}
	}
	today := advice.Autoscaler.Settings()
	changes := []string{fmt.Sprintf("the scale-down window from %s to %s", today.Down.Window, tuning.Window)}
	if tuning.Min > 0 {
		changes = append(changes, fmt.Sprintf("the minimum from %d to %d", today.Min, tuning.Min))
	}
	if advice.PodCores() != tuning.CoresWithout {
		changes = append(changes, fmt.Sprintf("a pod from %s to %s",
			scaling.Format(scaling.CPU, tuning.CoresWithout), scaling.Format(scaling.CPU, advice.PodCores())))
	}
	return []string{
		"--calm raises " + strings.Join(changes, ", and ") + ".",
		"  without it " + forecast(tuning.Without),
		fmt.Sprintf("  The price is %s, and the count %s.", price(tuning.Without, advice.New),
			howOften(tuning.Without, advice.New)),
	}
}

func price(before, after suggest.Forecast) string {
	unit := "cores"
	if before.ReservedCores() == 0 {
		unit = "pods"
	}
	percent := 100 * (after.Cost()/before.Cost() - 1)
	if percent < 0.5 {
		return "no more " + unit
	}
	return fmt.Sprintf("%.0f%% more %s", percent, unit)
}

// howOften compares the rescales of two forecasts. The first must have some.
func howOften(before, after suggest.Forecast) string {
	const noticeable = 1.15
	switch ratio := float64(after.Rescales) / float64(before.Rescales); {
	case ratio < 0.02:
		return "hardly changes any more"
	case ratio < 1/noticeable:
		return fmt.Sprintf("changes %.1f times less often", 1/ratio)
	case ratio > 50:
		return "changes far more often"
	case ratio > noticeable:
		return fmt.Sprintf("changes %.1f times as often", ratio)
	}
	return "changes about as often"
}

func forecast(f suggest.Forecast) string {
	return fmt.Sprintf("%d to %d pods (%.1f on average), %s, at the maximum %.1f%% of the time",
		f.Fewest, f.Most, f.Pods, reserved(f), 100*f.AtMaximum)
}

func reserved(f suggest.Forecast) string {
	cores := fmt.Sprintf("%.2f cores", f.Cores)
	if f.UnrequestedCores > 0 {
		cores += fmt.Sprintf(" (%.2f used without a request)", f.UnrequestedCores)
	}
	memory := scaling.Format(scaling.Memory, f.Memory)
	if f.UnrequestedMemory > 0 {
		memory += fmt.Sprintf(" (%s used without a request)", scaling.Format(scaling.Memory, f.UnrequestedMemory))
	}
	return cores + " and " + memory
}
