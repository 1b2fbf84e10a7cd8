package scaling

import (
	"cmp"
	"regexp"
	"strings"
)

// Deployed is the chart that an owner has deployed, according to the labels of its running objects.
type Deployed struct {
	// Chart and ChartVersion are "" unless the objects name exactly one chart. A subchart counts as another chart.
	Chart, ChartVersion string
}

// DeployedBy returns the chart of an owner, from all the objects that were read together with the autoscaler.
func (a *Autoscaler) DeployedBy(owner Owner) Deployed {
	r := a.release
	if r.deployed == nil {
		r.deployed = r.readDeployed()
	}
	return r.deployed[owner]
}

func (r *Release) readDeployed() map[Owner]Deployed {
	const several = " "
	labels := map[Owner]string{}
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
	deployed := map[Owner]Deployed{}
	// A label of 63 characters may have been cut short. A label cannot hold "+", so charts write "_" for it.
	versioned := regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)
	for owner, label := range labels {
		if parts := versioned.FindStringSubmatch(label); parts != nil && len(label) < 63 {
			deployed[owner] = Deployed{Chart: parts[1], ChartVersion: strings.ReplaceAll(parts[2], "_", "+")}
		}
	}
	return deployed
}
