package fixes

import (
	"slices"
	"strings"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
	"github.com/hpafix/hpafix/internal/lazy"
	"github.com/hpafix/hpafix/internal/scaling"
)

// A readingKind says whether a reading is a total, which the pods share, or a mean. No object states that, so the
// metric's name is the only hint.
type readingKind int

const (
	unknownReading readingKind = iota
	totalReading
	meanReading
)

var (
	// A reading with one of neverTotalWords cannot be divided among pods, whatever else its name says.
	neverTotalWords = lazy.Regexp(`_(latency|duration|p\d\d+|quantile|percentile|median|util\w*|` +
		`percent\w*|pct|ratio|saturation|per_(pod|replica|instance|worker|container))_`)
	meanWords = lazy.Regexp(`_(mean|avg|average|max|peak|fill|time|age|delay|wait|` +
		`seconds|secs|milliseconds|millis|ms)_`)
	totalWords = lazy.Regexp(`_(queued?|backlog|pending|unacked|messages?|jobs|tasks|length|depth|total|sum|count|` +
		`requests|rps|qps|connections|sessions)_`)
	wordBreaks = lazy.Regexp(`([a-z])([A-Z])|[^A-Za-z0-9]+`)
)

func kindOfReading(name string) readingKind {
	words := "_" + strings.ToLower(wordBreaks().ReplaceAllString(name, "${1}_${2}")) + "_"
	isMean := meanWords().MatchString(words)
	isTotal := totalWords().MatchString(words)
	switch {
	case strings.HasSuffix(words, "_seconds_count_"): // A histogram of durations also counts the requests.
		return unknownReading
	case neverTotalWords().MatchString(words):
		return meanReading
	case isMean == isTotal: // The name has words of both kinds, as in avg_queue_length, or of neither.
		return unknownReading
	case isMean:
		return meanReading
	}
	return totalReading
}

// overshoots reports whether a target of type Value may have taken the count further than the load needs.
func overshoots(now scaling.Standing) bool {
	if now.Decider.TargetType != scaling.Value {
		return false
	}
	// If every policy waits a minute or more, a mean does not overshoot.
	isSlow := !slices.ContainsFunc(now.Up.Policies, func(p controller.Policy) bool { return p.Period < time.Minute })
	return !isSlow || kindOfReading(now.Decider.Name) != meanReading
}

// reportOvershoot advises AverageValue only for a total. That type divides the reading by the pods, so on a mean it
// leaves too few of them.
func reportOvershoot(s *subject, now scaling.Standing) {
	const slowDown = "make behavior.scaleUp slower, such as one pod a minute, or average over a shorter time"
	r := now.Decider
	f := s.report(severityOfExcess(r), r.Entry, "it has run to its maximum of %d, with %s: a target of type Value "+
		"multiplies the count at every sync, for as long as the reading stays above it.", now.Max, r.Brief())
	switch kindOfReading(r.Name) {
	case totalReading:
		f.Advise("By its name the reading is a total, which more pods do not lower at once. If so, use type " +
			"AverageValue, with what one pod can handle as the target.")
	case meanReading:
		policies := []any{map[string]any{"type": "Pods", "value": int64(1), "periodSeconds": int64(60)}}
		f.Advise("By its name the reading is not a total, so Value is the right type, and a reading that lags "+
			"makes it overshoot. To end that, %s.%s If the reading never falls, raise the maximum.", slowDown,
			s.overlaySetting(s.Behavior().Get("scaleUp", "policies"), policies))
	case unknownReading:
		f.Advise("Is the reading a total, such as a queue's length, or a mean over the pods? Only for a total, use "+
			"type AverageValue. For a mean, keep Value, and %s.", slowDown)
	}
}
