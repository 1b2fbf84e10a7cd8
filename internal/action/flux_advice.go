package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpafix/hpafix/internal/finding"
	"github.com/hpafix/hpafix/internal/flux/repository"
)

// This file tells the user how to adopt running releases, where `hpafix flux` cannot do so itself.

const oldFluxSteps = "This Flux needs each release suspended before it is adopted, and resumed only once its patches " +
	"are in the cluster"

// adoptionAdvice says how to adopt releases that may be running, so that they can get their patches. The text continues
// another sentence.
func (a Flux) adoptionAdvice(releases []repository.Release, host finding.Host) string {
	if len(releases) == 0 {
		return ""
	}
	var adoptions []string
	for _, r := range releases {
		if len(a.Source.Paths) == 0 || r.IsRemote() {
			adoptions = append(adoptions, "`"+adoptCommand(r, host)+"`")
		}
	}
	var sentences []string
	if len(adoptions) < len(releases) {
		contexts := strings.Repeat(" --kube-context CONTEXT", len(a.Source.Paths))
		sentences = append(sentences, fmt.Sprintf("To adopt those that run, run `%s%s`", a.Command, contexts))
	}
	if len(adoptions) > 0 {
		sentences = append(sentences, fmt.Sprintf("hpafix cannot adopt some from here. If they run, run %s "+
			"against their clusters, and do what that says", strings.Join(adoptions, " and ")))
	}
	if slices.ContainsFunc(releases, func(r repository.Release) bool { return r.Build.HasOldFlux() }) {
		sentences = append(sentences, oldFluxSteps)
	}
	sentences = append(sentences, fmt.Sprintf("If all are new or adopted, run `%s --adopted` this once", a.Command))
	return ". " + strings.Join(sentences, ". ")
}

// adoptionSteps returns a warning to run some adopt commands before committing patches that were stored by hand.
func adoptionSteps(commands ...string) []string {
	if len(commands) == 0 {
		return nil
	}
	steps := []string{
		"hpafix: WARNING: these patches drop replicas, so a running release falls to one pod unless it is adopted.",
		"  Before you commit, run this against each cluster, and do what it says:",
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		steps = append(steps, "    "+command)
	}
	return steps
}

// adoptCommand returns the command that adopts a release, with placeholders for what the repository does not say. It
// leaves out --if-exists, which would hide a wrong cluster or namespace.
func adoptCommand(r repository.Release, host finding.Host) string {
	if r.IsRemote() {
		host = host.InContext("ITS_CONTEXT")
	}
	name, namespace := r.HelmStorage()
	return host.Hpafix("adopt", cmp.Or(name, "RELEASE"), "-n", cmp.Or(namespace, "NAMESPACE"), "--yes")
}
