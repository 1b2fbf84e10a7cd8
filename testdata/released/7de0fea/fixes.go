// Package fixes is what other programs could use of that package in release 7de0fea. Never edit it.
package fixes

type Rule struct {
	Name, Summary, Symptom, Cause, Repair, HoldsBack string

	notComparable func()
}

func All() []Rule
func CheckNames([]string) error
func (Rule) In([]string) bool
