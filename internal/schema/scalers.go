package schema

import (
	"iter"
	"strings"
	"sync"
)

// Scalers returns the trigger types of KEDA 2.21, each with the required settings that it reads only from
// the trigger's metadata. KEDA's published schema requires more than its scalers do, so each setting was checked in
// the scaler's source. A type that lists no setting may still need some.
var Scalers = sync.OnceValue(func() map[string][]string {
	scalers := map[string][]string{
		"aws-dynamodb":           {"tableName", "keyConditionExpression"},
		"aws-kinesis-stream":     {"streamName"},
		"azure-blob":             {"blobContainerName"},
		"azure-cosmosdb":         {"databaseId", "containerId"},
		"azure-queue":            {"queueName"},
		"beanstalkd":             {"server", "tube", "value"},
		"cassandra":              {"clusterIPAddress", "keyspace", "query"},
		"clickhouse":             {"query", "targetQueryValue"},
		"etcd":                   {"endpoints", "watchKey", "value"},
		"external":               {"scalerAddress"},
		"external-push":          {"scalerAddress"},
		"gcp-cloudtasks":         {"queueName"},
		"gcp-spanner":            {"projectId", "instanceId", "databaseId", "query"},
		"gcp-stackdriver":        {"projectId"},
		"gcp-storage":            {"bucketName"},
		"graphite":               {"serverAddress", "query", "queryTime"},
		"influxdb":               {"query"},
		"kubernetes-workload":    {"podSelector"},
		"loki":                   {"serverAddress", "query", "threshold"},
		"metrics-api":            {"url", "valueLocation"},
		"mongodb":                {"collection", "query"},
		"mssql":                  {"query"},
		"mysql":                  {"query"},
		"nats-jetstream":         {"stream", "consumer"},
		"postgresql":             {"query"},
		"prometheus":             {"serverAddress", "query", "threshold"},
		"rabbitmq":               {"queueName"},
		"redis":                  {"listName"},
		"redis-cluster":          {"listName"},
		"redis-cluster-streams":  {"stream"},
		"redis-sentinel":         {"listName"},
		"redis-sentinel-streams": {"stream"},
		"redis-streams":          {"stream"},
		"solr":                   {"host", "collection"},
	}
	for name := range strings.FieldsSeq(
		`activemq apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb-streams
		aws-sqs-queue azure-app-insights azure-data-explorer azure-eventhub
		azure-log-analytics azure-monitor azure-pipelines azure-servicebus couchdb cpu
		cron datadog dynatrace elastic-forecast elasticsearch forgejo-runner gcp-pubsub
		github-runner huawei-cloudeye ibmmq kafka kubernetes-resource liiklus memory
		new-relic nsq opensearch openstack-metric openstack-swift predictkube pulsar
		selenium-grid solace-direct-messaging solace-event-queue solarwinds splunk
		splunk-observability sumologic temporal`) {
		scalers[name] = nil
	}
	return scalers
})

// HTTPScaledObjectFields yields the path and the known keys of each map in the spec of an HTTPScaledObject.
// Spaces separate the steps of a path.
func HTTPScaledObjectFields() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, m := range []struct{ path, keys string }{
			{"", `hosts pathPrefixes headers scaleTargetRef coldStartTimeoutFailoverRef replicas targetPendingRequests
				scaledownPeriod initialCooldownPeriod scalingMetric timeouts`},
			{"scaleTargetRef", "name apiVersion kind service port portName"},
			{"replicas", "min max"},
			{"scalingMetric", "concurrency requestRate"},
			{"scalingMetric concurrency", "targetValue"},
			{"scalingMetric requestRate", "targetValue window granularity"},
		} {
			if !yield(m.path, strings.Fields(m.keys)) {
				return
			}
		}
	}
}
