package scaling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// assumedMinor is the newest release that hpafix is tested on.
const assumedMinor = 34

// V2StoredFrom is the first minor version of Kubernetes that keeps an HPA's metrics in any order.
const V2StoredFrom = 27

// A Version is the cluster's Kubernetes release.
type Version struct {
	Minor int
	// Assumed is set if nobody has told us the version.
	Assumed bool
}

// ParseVersion reads 1.29 or v1.29.4-gke.1. For "" it assumes a current release.
func ParseVersion(text string) (Version, error) {
	if text == "" {
		return Version{Minor: assumedMinor, Assumed: true}, nil
	}
	match := regexp.MustCompile(`^[vV]?1\.(\d{1,3})([.+-].*)?$`).FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version such as 1.29 or v1.29.4-gke.1", text)
	}
	minor, err := strconv.Atoi(match[1])
	return Version{Minor: minor}, err
}

// String names the version for a message.
func (v Version) String() string { return fmt.Sprintf("Kubernetes 1.%d", v.Minor) }
