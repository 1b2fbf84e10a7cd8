package fixes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A downscaler is a tool that takes pods away on a schedule. There are many, so it is known by the words in its
// annotations. The zero value is none.
type downscaler struct {
	annotation string
	on         *scaling.Object
	// count is what it sets, if an annotation says.
	count *int64
}

var (
	// downscalerKey matches what only a downscaler writes. The words of scheduleKey have other uses too.
	downscalerKey = lazy.Regexp(`(?i)down-?scaler|snooze|hibernat|kube-green|off-?hours|nightshift|` +
		`(original|previous|sleep)[-_]?replica`)
	scheduleKey = lazy.Regexp(`(?i)schedul|cron|down-?scal|scale-?down|sleep|(up|down)time$`)
	aboutCounts = lazy.Regexp(`(?i)scal|replica|sleep|(up|down)time`)
	// timeOfDay matches 19:00, and the five fields of a cron expression.
	timeOfDay   = lazy.Regexp(`\d:\d\d|([\d*,/-]+ ){4}[\w*,/-]`)
	exemptKey   = lazy.Regexp(`(?i)exclude|ignore|disable|skip|force-uptime`)
	lowCountKey = lazy.Regexp(`(?i)(down|sleep|night|off)[^/]*replicas$`)
)

// downscalerOn looks for a downscaler in the annotations of some objects. An earlier object wins, and any may be nil.
func downscalerOn(objects ...*scaling.Object) (d downscaler) {
	for _, o := range slices.DeleteFunc(objects, func(o *scaling.Object) bool { return o == nil }) {
		for key, value := range o.Get("metadata", "annotations").Fields() {
			if !downscalerKey().MatchString(key) && !schedulesCounts(key, value.Text()) {
				continue
			}
			if strings.HasSuffix(key, "/downtime") && value.Text() == "never" {
				return downscaler{}
			}
			if exemptKey().MatchString(key) {
				if isYes(value.Text()) {
					return downscaler{}
				}
				continue
			}
			count, err := strconv.ParseInt(value.Text(), 10, 64)
			isCount := err == nil && lowCountKey().MatchString(key)
			if isCount && d.count == nil {
				d = downscaler{annotation: key, on: o, count: &count}
			} else if d.on == nil {
				d = downscaler{annotation: key, on: o}
			}
		}
	}
	return d
}

// schedulesCounts reports whether an annotation gives a time, and is about scaling.
func schedulesCounts(key, value string) bool {
	isSchedule := scheduleKey().MatchString(key) && timeOfDay().MatchString(value)
	return isSchedule && aboutCounts().MatchString(key+value)
}

// downscaler returns the one that scales the autoscaler's workload.
func (s *subject) downscaler() downscaler {
	w := s.Target().Workload
	if w == nil {
		return downscaler{}
	}
	return downscalerOn(w.Object, s.pass.release.NamespaceOf(w))
}

// checkDownscaler reports a downscaler whose count the autoscaler undoes, and returns whether it found one.
func checkDownscaler(s *subject) bool {
	d := s.downscaler()
	least, _ := s.Bounds()
	// With a minimum of 1, a downscaler can only go to 0, which an HPA leaves alone.
	if d.on == nil || least.Count < 2 {
		return false
	}
	// The age of the events plays no part, since a schedule comes round again.
	var times int64
	for _, r := range s.Rescales() {
		if r.IsUpToMinimum() {
			times += r.Times
		}
	}
	var overlay finding.Text
	isUndone := times >= 2 // Once is how a new workload reaches its minimum.
	if d.count != nil {
		if *d.count == 0 || *d.count >= least.Count {
			return false
		}
		// A downscaler that also manages the HPA lowers the minimum itself.
		mayLowerMinimum := d.on.Kind == "Namespace" || downscalerOn(s.Object).on != nil
		isUndone = isUndone || !mayLowerMinimum
		overlay = s.overlaySetting(least.Value, *d.count)
	}
	if !isUndone {
		return false
	}
	toZero := "have the downscaler go to 0 pods, which an HPA leaves alone"
	if s.IsKEDA() {
		toZero = "have the downscaler pause the ScaledObject"
	}
	s.report(finding.Warning, least.Value, "the annotation %s of %s shows a scheduled downscaler. It sets a count "+
		"below the %s of %d, which the autoscaler puts back each time, so pods come and go and nothing is saved.",
		d.annotation, d.on, least.Key(), least.Count).
		Advise("Lower %s to the downscaler's count, which then holds by day too.%s Or %s.", least.Key(), overlay,
			toZero)
	return true
}
