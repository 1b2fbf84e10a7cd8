package scaling

import (
	"cmp"
	"regexp"
	"strings"
)

// Deployed is what the running objects of one owner tell of it.
type Deployed struct {
	// Chart and ChartVersion are "" unless the objects name exactly one chart. Those of a subchart name the subchart.
	Chart, ChartVersion string
}

// DeployedBy looks at all the objects that were read with a.
func (a *Autoscaler) DeployedBy(owner Owner) Deployed {
	r := a.release
	if r.deployed == nil {
		r.deployed = r.readDeployed()
	}
	return r.deployed[owner]
}

func (r *Release) readDeployed() map[Owner]Deployed {
	const several = " "
	deployed, labels := map[Owner]Deployed{}, map[Owner]string{}
	for _, o := range r.objects {
		label := cmp.Or(o.Get("metadata", "labels", "helm.sh/chart").Text(),
			o.Get("metadata", "labels", "chart").Text())
		switch owner := o.Owner(); {
		case label == "" || labels[owner] == label:
		case labels[owner] == "":
			labels[owner] = label
		default:
			labels[owner] = several
		}
	}
	// A label of 63 characters may be cut short, and one cannot hold a plus.
	versioned := regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)
	for owner, label := range labels {
		if parts := versioned.FindStringSubmatch(label); parts != nil && len(label) < 63 {
			deployed[owner] = Deployed{Chart: parts[1], ChartVersion: strings.ReplaceAll(parts[2], "_", "+")}
		}
	}
	return deployed
}
