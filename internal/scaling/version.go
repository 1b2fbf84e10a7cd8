package scaling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// assumedMinor is the newest release that hpafix is tested on.
const assumedMinor = 34

// A Version is the cluster's Kubernetes release.
type Version struct {
	Minor   int
	assumed bool
}

// ParseVersion reads 1.29 or v1.29.4-gke.1. For "" it assumes a current release.
func ParseVersion(text string) (Version, error) {
	if text == "" {
		return Version{Minor: assumedMinor, assumed: true}, nil
	}
	match := regexp.MustCompile(`^[vV]?1\.(\d{1,3})([.+-].*)?$`).FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version such as 1.29 or v1.29.4-gke.1", text)
	}
	minor, err := strconv.Atoi(match[1])
	return Version{Minor: minor}, err
}

// String names the version for a message, and says if it is a guess.
func (v Version) String() string {
	if v.assumed {
		return fmt.Sprintf("Kubernetes 1.%d (assumed; see --kube-version)", v.Minor)
	}
	return fmt.Sprintf("Kubernetes 1.%d", v.Minor)
}
