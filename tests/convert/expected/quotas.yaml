apiVersion: slicegate.dev/v1alpha1
kind: TpuFlavor
metadata:
  name: reserved
spec:
  nodeLabels:
    cloud.google.com/reservation-name: r1
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuFlavor
metadata:
  name: spot
spec:
  capacity: Spot
  nodeLabels:
    cloud.google.com/gke-spot: "true"
  tolerations:
  - key: cheap
    operator: Exists
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuFlavor
metadata:
  name: queued
spec:
  capacity: Flex
  nodeLabels:
    cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
    cloud.google.com/gke-tpu-topology: 2x4
  provisioning:
    method: ProvisioningRequest
    className: queued-provisioning.gke.io
    parameters:
      maxRunDurationSeconds: "600"
    topologies:
    - 2x4
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuCohort
metadata:
  name: lab
spec:
  parentName: company
  quotas:
  - flavor: reserved
    nominalQuota: 1000
    borrowingLimit: 0
  weight: 0.75
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata:
  name: vision
spec:
  namespaceSelector:
    matchLabels:
      team: vision
  cohortName: lab
  quotas:
  - flavor: reserved
    nominalQuota: 64
    borrowingLimit: 32
    lendingLimit: 16
  - flavor: spot
    nominalQuota: 0
  - flavor: queued
    nominalQuota: 1000000000
  preemption:
    withinQueue: LowerOrNewerEqualPriority
    reclaimWithinCohort: Any
    borrowWithinCohort:
      policy: LowerPriority
      maxPriorityThreshold: 100
  queueingStrategy: StrictFIFO
  stopPolicy: Hold
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata:
  name: closed
spec:
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: DoesNotExist
  cohortName: lab
  quotas:
  - flavor: elsewhere
    nominalQuota: 8
  queueingStrategy: BestEffortFIFO
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 10000
description: Before a deadline
