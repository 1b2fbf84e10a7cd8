// Command keda-adapter serves the external metrics API on loopback, with the readings of KEDA's operator. It stands
// in for KEDA's metrics server, which only relays them too.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/kedacore/keda/v2/pkg/metricsservice/api"
	"github.com/kedacore/keda/v2/pkg/metricsservice/utils"
	"google.golang.org/grpc"
)

const groupVersion = "external.metrics.k8s.io/v1beta1"

func main() {
	address := flag.String("address", "", "the address to listen on")
	operator := flag.String("operator", "", "the address of the operator's metrics service")
	certificates := flag.String("cert-dir", "", "the folder with ca.crt, tls.crt and tls.key")
	flag.Parse()
	log.Fatal(serve(*address, *operator, *certificates))
}

func serve(address, operator, certificates string) error {
	credentials, err := utils.LoadGrpcTLSCredentials(context.Background(), certificates, false)
	if err != nil {
		return err
	}
	connection, err := grpc.NewClient(operator, grpc.WithTransportCredentials(credentials))
	if err != nil {
		return err
	}
	http.HandleFunc("/apis/"+groupVersion, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, "APIResourceList", "resources", []any{
			map[string]any{"name": "externalmetrics", "namespaced": true, "kind": "ExternalMetricValueList"},
		})
	})
	http.Handle("/apis/"+groupVersion+"/namespaces/{namespace}/{metric}",
		relay(api.NewMetricsServiceClient(connection)))
	return http.ListenAndServeTLS(address, filepath.Join(certificates, "tls.crt"),
		filepath.Join(certificates, "tls.key"), nil)
}

func relay(operator api.MetricsServiceClient) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		readings, err := operator.GetMetrics(r.Context(), &api.ScaledObjectRef{
			Name:      strings.TrimPrefix(r.FormValue("labelSelector"), "scaledobject.keda.sh/name="),
			Namespace: r.PathValue("namespace"), MetricName: r.PathValue("metric"),
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		var items []any
		for _, reading := range readings.GetItems() {
			items = append(items, map[string]any{
				"metricName": reading.GetMetricName(), "timestamp": time.Now(),
				"value": reading.GetValue().GetString_(),
			})
		}
		answer(w, "ExternalMetricValueList", "items", items)
	}
}

func answer(w http.ResponseWriter, kind, field string, list []any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"apiVersion": groupVersion, "groupVersion": groupVersion, "kind": kind, field: list,
	})
}
