# Keeps any tool from resetting an autoscaled workload to one pod. It needs Kubernetes 1.36 or later.
# The API server puts 1 in the place of a missing replicas, so this cannot tell a reset from a stated 1.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: keep-replicas
spec:
  # An error in the policy must not block every update of a workload.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}
  matchConstraints:
    # Not the scale subresource, which the autoscaler and `kubectl scale` use.
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments, statefulsets]}
  matchConditions:
    - name: falls-to-one
      expression: oldObject.spec.replicas > 1 && object.spec.replicas == 1
    - name: is-autoscaled
      expression: >-
        params.spec.scaleTargetRef.kind == request.kind.kind && params.spec.scaleTargetRef.name == request.name
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "replace", path: "/spec/replicas", value: oldObject.spec.replicas}]'
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: keep-replicas
spec:
  policyName: keep-replicas
  # Each HPA in the workload's namespace.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
