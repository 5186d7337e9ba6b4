# Two of Kueue's versions: a tree of cohorts, Spot, queued provisioning, and a queue for GPUs.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: reserved}
spec:
  nodeLabels: {cloud.google.com/reservation-name: r1}
  topologyName: racks
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: spot}
spec:
  nodeLabels: {cloud.google.com/gke-spot: "true"}
  nodeTaints: [{key: cheap, value: "true", effect: NoSchedule}]
  tolerations: [{key: cheap, operator: Exists}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: queued}
spec:
  nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 2x4}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Topology
metadata: {name: racks}
spec:
  levels: [{nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: ask}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: ask-gke}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: ask-gke}
spec:
  provisioningClassName: queued-provisioning.gke.io
  managedResources: [google.com/tpu]
  parameters: {maxRunDurationSeconds: "600"}
  retryStrategy: {backoffLimitCount: 2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: lab}
spec:
  parentName: company
  fairSharing: {weight: 750m}
  resourceGroups:
  - coveredResources: [google.com/tpu]
    flavors:
    - {name: reserved, resources: [{name: google.com/tpu, nominalQuota: 1k, borrowingLimit: 0}]}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohort: lab
  namespaceSelector:
    matchLabels: {team: vision}
  queueingStrategy: StrictFIFO
  stopPolicy: Hold
  flavorFungibility: {whenCanPreempt: Preempt}
  preemption:
    withinClusterQueue: LowerOrNewerEqualPriority
    reclaimWithinCohort: Any
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 100}
  resourceGroups:
  - coveredResources: [google.com/tpu]
    flavors:
    - {name: reserved, resources: [{name: google.com/tpu, nominalQuota: 64, borrowingLimit: 32, lendingLimit: "16"}]}
    - {name: spot, resources: [{name: google.com/tpu, nominalQuota: 0}]}
    - {name: queued, resources: [{name: google.com/tpu, nominalQuota: 1000000000Gi}]}
  admissionChecksStrategy:
    admissionChecks: [{name: ask, onFlavors: [queued]}, {name: budget}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: closed}
spec:
  cohortName: lab
  admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
  resourceGroups:
  - coveredResources: [google.com/tpu]
    flavors:
    - {name: elsewhere, resources: [{name: google.com/tpu, nominalQuota: 8}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: gpus}
spec:
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - {name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default, namespace: speech}
spec: {clusterQueue: speech, stopPolicy: Hold}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: "10000"
description: Before a deadline
