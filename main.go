// Command hpafix makes a Helm chart's autoscalers work, without forking the chart.
package main

import (
	_ "embed"
	"os"
	"strings"

	"github.com/hpafix/hpafix/internal/cli"
)

// The plugin's manifest is the one place that states the version.
//
//go:embed plugin.yaml
var pluginManifest string

func main() {
	_, version, _ := strings.Cut(pluginManifest, "\nversion: ")
	os.Exit(cli.Main(strings.Fields(version)[0], os.Args[1:], cli.Process()))
}
