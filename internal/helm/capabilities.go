package helm

import "strings"

// BuiltInKinds returns entries of .Capabilities.APIVersions, such as apps/v1/Deployment, that a chart sees on every
// cluster but not under `helm template`.
func BuiltInKinds() (versions []string) {
	for groupVersion, kinds := range builtInKinds {
		for kind := range strings.FieldsSeq(kinds) {
			versions = append(versions, groupVersion+"/"+kind)
		}
	}
	return versions
}

var builtInKinds = map[string]string{
	"v1": "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController " +
		"ResourceQuota Secret Service ServiceAccount",

	"admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingAdmissionPolicy " +
		"ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
	"apiextensions.k8s.io/v1":         "CustomResourceDefinition",
	"apiregistration.k8s.io/v1":       "APIService",
	"apps/v1":                         "DaemonSet Deployment ReplicaSet StatefulSet",
	"autoscaling/v1":                  "HorizontalPodAutoscaler",
	"autoscaling/v2":                  "HorizontalPodAutoscaler",
	"batch/v1":                        "CronJob Job",
	"certificates.k8s.io/v1":          "CertificateSigningRequest",
	"coordination.k8s.io/v1":          "Lease",
	"discovery.k8s.io/v1":             "EndpointSlice",
	"flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
	"networking.k8s.io/v1":            "Ingress IngressClass NetworkPolicy",
	"node.k8s.io/v1":                  "RuntimeClass",
	"policy/v1":                       "PodDisruptionBudget",
	"rbac.authorization.k8s.io/v1":    "ClusterRole ClusterRoleBinding Role RoleBinding",
	"scheduling.k8s.io/v1":            "PriorityClass",
	"storage.k8s.io/v1":               "CSIDriver CSIStorageCapacity StorageClass",
}
