// Command keda-webhook serves KEDA's own validation of ScaledObjects on loopback.
package main

import (
	"flag"
	"log"

	keda "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	port := flag.Int("port", 0, "the port to listen on")
	certificates := flag.String("cert-dir", "", "the folder with cert.pem and key.pem")
	flag.Parse()
	if err := serve(*port, *certificates); err != nil {
		log.Fatal(err)
	}
}

func serve(port int, certificates string) error {
	if err := keda.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: "127.0.0.1", Port: port, CertDir: certificates, CertName: "cert.pem", KeyName: "key.pem",
		}),
		// Without a cache, each verdict rests on what the test has just written.
		NewClient: func(config *rest.Config, options client.Options) (client.Client, error) {
			options.Cache = nil
			return client.New(config, options)
		},
	})
	if err != nil {
		return err
	}
	if err := new(keda.ScaledObject).SetupWebhookWithManager(manager, false); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
