package scaling

import (
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/manifest"
)

// LikelyTarget returns the workload that a dangling reference most likely meant, or nil.
// Among those without an autoscaler, it is the one named like the autoscaler, or the only
// one if its name is related, or the one with the nearest name.
func (s *Index) LikelyTarget(a *Autoscaler) *Workload {
	isFree := func(w *Workload) bool {
		isTaken := w.UsedBy != nil || len(s.scaledBy[w]) > 0
		return w.Scalable() && !isTaken
	}
	for _, name := range []string{a.Name, strings.TrimSuffix(a.Name, "-hpa")} {
		if named := s.release.workloads.all(a.Namespace, name); len(named) == 1 && isFree(named[0]) {
			return named[0]
		}
	}
	// Comparing every missing name with every present one is quadratic, and
	// among this many a hint is mostly noise.
	const mostCandidates = 200
	if s.release.scalable.count(a.Namespace, "") > mostCandidates {
		return nil
	}
	missing := a.Target().Name
	all := s.release.scalable.all(a.Namespace, "")
	var candidates []*Workload
	var names []string
	for _, w := range all {
		if isFree(w) && !isOtherComponent(w, missing) {
			candidates = append(candidates, w)
			names = append(names, w.Name)
		}
	}
	// Being the only workload is not enough: the one that is meant may be switched off.
	isOnlyWorkload := len(candidates) == 1 && len(all) == 1
	isRelated := func(name string) bool { return missing == "" || sharesAWord(name, missing+"-"+a.Name) }
	if isOnlyWorkload && isRelated(names[0]) {
		return candidates[0]
	}
	if i := slices.Index(names, manifest.Nearest(missing, names)); i >= 0 {
		return candidates[i]
	}
	return nil
}

func sharesAWord(a, b string) bool {
	return slices.ContainsFunc(strings.Split(a, "-"), func(word string) bool {
		return slices.Contains(strings.Split(b, "-"), word)
	})
}

// isOtherComponent reports whether w's name sets it apart from a missing workload, as
// cache-master from cache-replicas. A wrong hint could put a single writer under an
// autoscaler, so for a StatefulSet any word that the missing name lacks is enough.
func isOtherComponent(w *Workload, missing string) bool {
	own := strings.Split(w.Name, "-")
	wanted := strings.Split(missing, "-")
	hasWordBeyond := func(words, others []string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			_, isNear := manifest.LikelyMeant(word, others)
			return !isNear
		})
	}
	if !hasWordBeyond(own, wanted) {
		return false
	}
	isSibling := own[0] == wanted[0] && hasWordBeyond(wanted, own)
	return isSibling || w.Info.PodNaming == Ordinal
}
