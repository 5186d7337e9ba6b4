# As kubectl get jobs,jobsets,services,workloads -o yaml prints them, cut short.
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: tune
    uid: 0b6f0c1e-0000-4000-8000-000000000001
    resourceVersion: "812"
    generation: 1
    creationTimestamp: "2026-05-01T10:00:00Z"
    labels:
      batch.kubernetes.io/job-name: tune
      job-name: tune
      kueue.x-k8s.io/queue-name: default
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: "{}"
      owner: vision
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    parallelism: 1
    manualSelector: false
    podReplacementPolicy: TerminatingOrFailed
    suspend: true
    selector:
      matchLabels: {batch.kubernetes.io/controller-uid: 0b6f0c1e-0000-4000-8000-000000000001}
    template:
      metadata:
        creationTimestamp: null
        labels:
          batch.kubernetes.io/controller-uid: 0b6f0c1e-0000-4000-8000-000000000001
          controller-uid: 0b6f0c1e-0000-4000-8000-000000000001
          job-name: tune
          kueue.x-k8s.io/podset: main
      spec:
        containers:
        - name: tune
          image: example.com/tune:1
          resources:
            limits: {google.com/tpu: "8"}
          terminationMessagePath: /dev/termination-log
        nodeSelector:
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 2x4
        restartPolicy: Never
        schedulingGates: [{name: kueue.x-k8s.io/topology}]
        securityContext: {}
  status: {ready: 0}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: other-slice-0
    ownerReferences: [{kind: JobSet, name: other, controller: true}]
  spec: {}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: job-tune-1a2b3
    ownerReferences: [{kind: Job, name: tune, controller: true}]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, resourceVersion: "77", uid: 0b6f0c1e-0000-4000-8000-000000000002}
  data: {rate: "0.1"}
