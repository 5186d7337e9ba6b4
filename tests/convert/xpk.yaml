# What XPK sets up and submits, with the keys that its templates leave without a value.
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: 2xtpu7x-16}
spec:
  nodeLabels: {cloud.google.com/gke-tpu-accelerator: tpu7x}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: heads}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: everyone}
spec:
  namespaceSelector: {}
  preemption: {reclaimWithinCohort: Never, withinClusterQueue: LowerPriority}
  resourceGroups:
  - coveredResources: [cpu, google.com/tpu]
    flavors:
    - name: heads
      resources: [{name: cpu, nominalQuota: 64}, {name: google.com/tpu, nominalQuota: 0}]
    - name: 2xtpu7x-16
      resources: [{name: google.com/tpu, nominalQuota: "16"}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team-queue}
spec: {clusterQueue: everyone}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: medium}
value: 500
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain
  labels:
    kueue.x-k8s.io/queue-name: team-queue
    kueue.x-k8s.io/max-exec-time-seconds: "7200"
    xpk.google.com/workload: pretrain
  annotations:
    alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
spec:
  ttlSecondsAfterFinished: 600
  failurePolicy:
    maxRestarts: 3
    rules:
    - {action: FailJobSet, onJobFailureReasons: [PodFailurePolicy]}
  replicatedJobs:
  - name: slice-job
    replicas: "2"
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        podFailurePolicy:
          rules:
          - action: FailJob
            onPodConditions: []
            onExitCodes: &codes {containerName: left, operator: NotIn, values: [42, 137, 143]}
          - action: FailJob
            onExitCodes: {<<: *codes, containerName: right}
        template:
          metadata:
            annotations:
          spec:
            restartPolicy: Never
            serviceAccountName:
            priorityClassName: medium
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu7x
              cloud.google.com/gke-tpu-topology: 2x2x2
            containers:
            - &container
              name: left
              image: example.com/train:1
              env:
              args:
              - |
                echo "größe: $(date)"
                python3 -m trainer.pretrain
              resources:
                limits: {google.com/tpu: 2}
            - {<<: *container, name: right}
            volumes:
            - name: token
              secret: {secretName: token, defaultMode: 0440}
