apiVersion: slicegate.dev/v1alpha1
kind: TpuFlavor
metadata:
  name: 2xtpu7x-16
spec:
  nodeLabels:
    cloud.google.com/gke-tpu-accelerator: tpu7x
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata:
  name: everyone
spec:
  namespaceSelector: {}
  quotas:
  - flavor: 2xtpu7x-16
    nominalQuota: 16
  preemption:
    withinQueue: LowerPriority
  queueingStrategy: BestEffortFIFO
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: medium
value: 500
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata:
  name: pretrain
  labels:
    xpk.google.com/workload: pretrain
spec:
  accelerator: tpu7x
  topology: 2x2x2
  slices: 2
  queue: everyone
  maxRunSeconds: 7200
  ttlSecondsAfterFinished: 600
  restart:
    maxRestarts: 3
    fatalExitCodes:
      operator: NotIn
      values:
      - 42
      - 137
      - 143
  replicatedJobName: slice-job
  template:
    spec:
      priorityClassName: medium
      containers:
      - name: left
        image: example.com/train:1
        args:
        - |
          echo "größe: $(date)"
          python3 -m trainer.pretrain
        resources:
          limits:
            google.com/tpu: 2
      - image: example.com/train:1
        args:
        - |
          echo "größe: $(date)"
          python3 -m trainer.pretrain
        resources:
          limits:
            google.com/tpu: 2
        name: right
      volumes:
      - name: token
        secret:
          secretName: token
          defaultMode: 288
