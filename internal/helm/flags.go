package helm

import (
	"slices"
	"strings"
)

// valueFlags are Helm's flags that take the next argument as their value. A flag that is missing here, such as one of a
// later Helm, is passed on in its original position, and so is its value.
var valueFlags = strings.Fields(`
	api-versions burst-limit ca-file cert-file color colour content-cache description history-max key-file
	keyring kube-apiserver kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token
	kube-version kubeconfig labels name-template namespace output output-dir password post-renderer
	post-renderer-args qps registry-config repo repository-cache repository-config set set-file set-json
	set-literal set-string show-only timeout username values version`)

// loggingFlags are klog's hidden flags that take a value.
var loggingFlags = strings.Fields(
	`log-backtrace-at log-dir log-file log-file-max-size stderrthreshold v vmodule`)

// globalSwitches are Helm's global flags that take no value. Helm assumes that any other flag before the verb takes
// one.
var globalSwitches = strings.Fields(`
	add-dir-header alsologtostderr debug help kube-insecure-skip-tls-verify logtostderr one-output skip-headers
	skip-log-headers`)

var shorthands = map[byte]string{
	'a': "api-versions", 'f': "values", 'g': "generate-name", 'h': "help", 'i': "install",
	'l': "labels", 'n': "namespace", 'o': "output", 's': "show-only", 'v': "v",
}

// TakesValue reports whether a flag of a Helm command takes the next argument as its value.
func TakesValue(verb, name string) bool {
	if name == "server-side" {
		return verb == "upgrade" || verb == "rollback"
	}
	return slices.Contains(valueFlags, name) || slices.Contains(loggingFlags, name)
}
