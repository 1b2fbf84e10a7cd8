package timeline

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hpafix/hpafix/internal/controller"
)

// A write is a true change of the count. Times in a simulation are seconds.
type write struct {
	at       int
	from, to int64
	cause    Cause
}

// A pod has the cpu that was last measured of it, if it has been measured.
type pod struct {
	readyAt, measuredAt int
	use                 float64
	isOld               bool
}

// A simulation is half an hour of the controller at work, amid all that can happen to a workload.
type simulation struct {
	*rand.Rand
	controller controller.Controller
	// metrics are the columns of the readings, and startup is the time that a pod takes.
	metrics []string
	startup int

	now, failsUntil int
	count           int64
	// load is in percent of one pod's request, and so is memory.
	load, memory float64
	pods         []pod
	state        row

	writes []write
	// states has what a scrape would find in each second.
	states []row
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func simulate(t *testing.T, seed uint64) (s *simulation, objects string) {
	r := rand.New(rand.NewPCG(seed, 0))
	metrics := pick(r, []string{"cpu"}, []string{"cpu"}, []string{"cpu", "memory"}, []string{"queue"})
	specs := map[string]string{"cpu": cpu, "memory": cpu + ", " + memory, "queue": queue}
	objects = hpa(specs[metrics[len(metrics)-1]], pick(r, "", "", "", "{scaleUp: {}}",
		"{scaleDown: {stabilizationWindowSeconds: 60}}", "{scaleDown: {stabilizationWindowSeconds: 0}}",
		"{scaleUp: {stabilizationWindowSeconds: 60}, scaleDown: {"+onePod+"}}"))
	s = &simulation{Rand: r, metrics: metrics, startup: pick(r, 5, 20, 45, 120), count: 2 + r.Int64N(7)}
	s.controller.Settings = *autoscalerIn(t, objects).Settings()
	s.load = 75 * float64(s.count)
	s.memory = pick(r, 30.0, 55, 69)
	s.pods = slices.Repeat([]pod{{readyAt: -600, measuredAt: -1, use: 75}}, int(s.count))
	s.state = row{"gen": 1, "current": float64(s.count), "desired": float64(s.count), "inactive": 0}

	noise := pick(r, 0, 0.05, 0.2)
	lag := pick(r, 15, 15, 30, 60)
	phase := r.IntN(15)
	for ; s.now < 1800; s.now++ {
		if s.IntN(200) == 0 {
			s.disturb()
		}
		s.reconcile()
		if s.now%lag == 0 {
			s.measure(s.load * (1 + noise*(2*s.Float64()-1)))
		}
		if s.now%15 == phase {
			s.sync()
		}
		s.observe()
	}
	return s, objects
}

func (s *simulation) disturb() {
	switch s.IntN(10) {
	case 0:
		s.set(pick[int64](s.Rand, 1, 2, 2, 3), ByOtherWriter)
	case 1:
		s.set(1+s.Int64N(24), ByOtherWriter)
	case 2:
		for i := range s.pods {
			s.pods[i].isOld = true
		}
		generation := s.state["gen"]
		s.set(pick(s.Rand, s.count, s.count, 2), ByOtherWriter)
		s.state["gen"] = generation + 1
	case 3:
		s.controller.Min = pick[int64](s.Rand, 1, 2, 4, 6)
		s.controller.Max = pick[int64](s.Rand, 6, 8, 12, 20)
	case 4:
		s.failsUntil = s.now + 30 + s.IntN(200)
	default:
		s.load = 80 * (1 + 12*s.Float64()*s.Float64())
	}
}

func (s *simulation) set(count int64, cause Cause) {
	if count != s.count {
		s.writes = append(s.writes, write{s.now, s.count, count, cause})
		s.count = count
		s.state["gen"]++
	}
}

func (s *simulation) countPods() (ready, updated int) {
	for _, p := range s.pods {
		if p.readyAt <= s.now {
			ready++
		}
		if !p.isOld {
			updated++
		}
	}
	return ready, updated
}

// reconcile follows the count as a Deployment does, with a quarter as surge and a quarter unavailable.
func (s *simulation) reconcile() {
	count := int(s.count)
	for {
		ready, updated := s.countPods()
		old := len(s.pods) - updated
		switch {
		case updated > count:
			s.pods = s.pods[:len(s.pods)-1]
		case old > 0 && (ready > count-count/4 || s.pods[old-1].readyAt > s.now):
			s.pods = slices.Delete(s.pods, old-1, old)
		case updated < count && len(s.pods) < count+(count+3)/4:
			s.pods = append(s.pods, pod{readyAt: s.now + s.startup})
		default:
			return
		}
	}
}

func (s *simulation) measure(load float64) {
	ready, _ := s.countPods()
	for i := range s.pods {
		s.pods[i].measuredAt = s.now
		s.pods[i].use = load / float64(max(ready, 1))
	}
}

func (s *simulation) sync() {
	var pods controller.Pods
	var use float64
	for _, p := range s.pods {
		switch {
		case p.measuredAt == 0 && p.readyAt > 0:
			pods.Missing++
		case p.readyAt > s.now:
			pods.Unready++
		case p.measuredAt < p.readyAt+15:
			pods.Settling++
		default:
			pods.Ready++
			use += p.use
		}
	}
	all := map[string]controller.Reading{
		"cpu": {Metric: controller.Metric{Kind: controller.CPU, Target: 80},
			Value: math.Floor(use / float64(pods.Ready))},
		"memory": {Metric: controller.Metric{Kind: controller.PerPod, Target: 80}, Value: s.memory},
		"queue":  {Metric: controller.Metric{Kind: controller.Total, Target: 100}, Value: s.load},
	}
	var readings []controller.Reading
	for _, name := range s.metrics {
		reading := all[name]
		reading.Failed = s.now < s.failsUntil
		readings = append(readings, reading)
	}
	step := s.controller.Sync(time.Duration(s.now)*time.Second, s.count, pods, readings)

	// The status has the count that the sync found, and the readings only if it got as far as those.
	for i, name := range s.metrics {
		s.state[name] = readings[i].Value
		if name == "queue" {
			s.state[name] /= float64(len(s.pods))
		}
		if readings[i].Failed || step.Reason == controller.OutOfBounds {
			s.state[name] = math.NaN()
		}
	}
	s.state["current"] = float64(s.count)
	switch step.Reason {
	case controller.NoMetric:
		s.state["inactive"] = 1
		return
	case controller.OutOfBounds:
		s.set(step.Count, ByBounds)
	default:
		s.state["inactive"] = 0
		s.set(step.Count, ByMetric)
	}
	s.state["desired"] = float64(step.Count)
}

func (s *simulation) observe() {
	ready, updated := s.countPods()
	state := row{
		"count": float64(s.count), "pods": float64(len(s.pods)), "ready": float64(ready), "updated": float64(updated),
		"min": float64(s.controller.Min), "max": float64(s.controller.Max),
	}
	maps.Copy(state, s.state)
	s.states = append(s.states, state)
}

// judge compares a step with the true writes since the scrape before it.
func (s *simulation) judge(step Change, every int) (verdict string) {
	end := int(step.Time.Sub(start).Seconds())
	var counts []int64
	var causes []Cause
	for _, w := range s.writes {
		if w.at <= end-every || w.at > end {
			continue
		}
		counts = append(counts, w.from, w.to)
		isSameWay := (w.to > w.from) == (step.To > step.From)
		overlaps := max(w.from, w.to) > min(step.From, step.To) && min(w.from, w.to) < max(step.From, step.To)
		if isSameWay && overlaps {
			causes = append(causes, w.cause)
		}
	}
	from := slices.Index(counts, step.From)
	switch {
	case from < 0 || !slices.Contains(counts[from:], step.To):
		return "invented"
	case slices.Contains(causes, step.Cause):
		return "right"
	case step.Cause == Unknown:
		return "unknown"
	case step.Cause == ByOtherWriter:
		return "blamed"
	}
	return "wrong"
}

// scrape samples the states, from a random phase on.
func (s *simulation) scrape(every int) scraper {
	first := 15 + s.IntN(every)
	scrapes := scraper{first: time.Duration(first) * time.Second, every: time.Duration(every) * time.Second}
	for at := first; at < len(s.states); at += every {
		scrapes.rows = append(scrapes.rows, s.states[at])
	}
	return scrapes
}

func TestCausesOfSimulatedStories(t *testing.T) {
	// These are the highest shares of the steps. Blamed is a step of the HPA's that is put down to another writer.
	limits := map[string]float64{"invented": 0, "blamed": 0.002, "wrong": 0.025, "unknown": 0.1}
	for _, c := range []struct {
		every     int
		isSharded bool
	}{{15, false}, {30, false}, {60, false}, {30, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			found := map[string][]string{}
			steps := 0.0
			for seed := range uint64(300) {
				s, objects := simulate(t, seed)
				scrapers := []scraper{s.scrape(c.every)}
				if c.isSharded {
					scrapers = shards(scrapers[0], s.scrape(c.every))
				}
				for _, step := range read(t, objects, scrapers...).recording.steps() {
					verdict := s.judge(step, c.every)
					found[verdict] = append(found[verdict], fmt.Sprintf("seed %d: %+v", seed, step))
					steps++
				}
			}
			for verdict, limit := range limits {
				t.Logf("%d of %.0f steps are %s", len(found[verdict]), steps, verdict)
				if float64(len(found[verdict])) > limit*steps {
					t.Errorf("too many steps are %s, such as %s", verdict, found[verdict][0])
				}
			}
		})
	}
}
