// Package fixes is what other programs could use of that package in release ce2e23d. Never edit it.
package fixes

import "sigs.k8s.io/kustomize/kyaml/resid"

type Rule struct {
	Name, Summary, Symptom, Cause, Repair, HoldsBack string

	notComparable func()
}

func All() []Rule
func CheckNames([]string) error
func (Rule) In([]string) bool

type DropPolicy string

const (
	DropSafe   DropPolicy = "safe"
	DropAlways DropPolicy = "always"
)

func ParseDropPolicy(string) (DropPolicy, error)

// Settings and Override lack the fields whose types no other program can name.
type Settings struct {
	Container                     string
	DropReplicas                  DropPolicy
	Overrides                     []Override
	MetricsAPIs                   map[string]string
	UnderHelm, Adopts, SparesPods bool
	Owned                         map[resid.ResId]resid.ResId
}

func (Settings) Check([]Rule) error

type Override struct {
	Name, Container, Target string
	DropReplicas            DropPolicy
	Skip                    []string
}
