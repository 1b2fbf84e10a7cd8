package fixes

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/manifest"
)

// checkCron makes the checks of KEDA's cron scaler, with the parser that it uses.
func checkCron(s *subject, metadata manifest.Value) {
	fail := func(v manifest.Value, advice string) {
		s.report(finding.Error, v, "%s is %s, so KEDA cannot use the cron trigger.", v.Path(), show(v)).
			Advise("%s", advice)
	}
	start := metadata.Get("start")
	end := metadata.Get("end")
	for _, schedule := range []manifest.Value{start, end} {
		if !isSchedule(schedule.Text()) {
			fail(schedule, "Write a schedule of five fields, such as \"0 6 * * *\".")
		}
	}
	if start.Text() == end.Text() && isSchedule(end.Text()) {
		fail(end, "Give it another time than the start.")
	}
	count := metadata.Get("desiredReplicas")
	if n, ok := count.Int(); !ok || n <= 0 {
		fail(count, "State a count above 0; outside the schedule, minReplicaCount applies.")
	}
	if zone := metadata.Get("timezone"); !isTimeZone(zone.Text()) {
		fail(zone, "Name an IANA time zone, such as Etc/UTC.")
	}
}

func isSchedule(text string) bool {
	// The parser panics on a time zone with nothing after it.
	if !strings.Contains(text, " ") {
		return false
	}
	_, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	return err == nil
}

// isTimeZone reports whether a name is that of a time zone. On a machine without a zone database, any name passes.
func isTimeZone(name string) bool {
	if name == "" {
		return false
	}
	if _, err := time.LoadLocation("Etc/UTC"); err != nil {
		return true
	}
	_, err := time.LoadLocation(name)
	return err == nil
}
