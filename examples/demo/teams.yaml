# Two teams, each with a namespace and a queue of 32 v5e chips: two 4x4 slices.
apiVersion: v1
kind: Namespace
metadata:
  name: language
  annotations: {slicegate.dev/default-queue: language}
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata: {name: language}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: language}}
  quotas: [{flavor: v5e, nominalQuota: 32}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels: {slicegate.dev/managed: "true"}
  annotations: {slicegate.dev/default-queue: vision}
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata: {name: vision}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: vision}}
  quotas: [{flavor: v5e, nominalQuota: 32}]
