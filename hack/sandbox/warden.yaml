# GKE's Warden refuses a TPU pod or Job that does not select both an accelerator and a topology.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: warden
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
  variables:
  - name: pod
    expression: "object.kind == 'Job' ? object.spec.template.spec : object.spec"
  - name: wantsTpus
    expression: >-
      variables.pod.containers.exists(c, c.?resources.?limits[?'google.com/tpu'].hasValue())
  - name: terms
    expression: >-
      variables.pod.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution
      .?nodeSelectorTerms.orValue([])
  validations:
  - expression: >-
      !variables.wantsTpus ||
      ['cloud.google.com/gke-tpu-accelerator', 'cloud.google.com/gke-tpu-topology'].all(key,
      key in variables.pod.?nodeSelector.orValue({}) ||
      variables.terms.exists(t, t.?matchExpressions.orValue([]).exists(e, e.key == key)))
    reason: Forbidden
    message: >-
      tpu-accelerator-topology-constraints: a pod that requests google.com/tpu must select
      cloud.google.com/gke-tpu-accelerator and cloud.google.com/gke-tpu-topology
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: warden
spec:
  policyName: warden
  validationActions: [Deny]
