# A model server on slices of four hosts, for a managed namespace: docs/serving.md. Nothing in it is
# particular to Slicegate but the annotation, which is optional.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: vllm
  annotations:
    slicegate.dev/options: "restart: {startTimeoutSeconds: 7200}"
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 4
    leaderTemplate:
      metadata:
        labels: {app: vllm}
      spec:
        nodeSelector: &slice
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 4x4
        containers:
        - name: vllm
          image: vllm/vllm-tpu:latest
          command:
          - sh
          - -c
          - >-
            ray start --head --port=6379 && exec vllm serve Qwen/Qwen3-32B --port=8000
            --tensor-parallel-size=16 --distributed-executor-backend=ray
          readinessProbe:
            httpGet: {path: /health, port: 8000}
          resources: &chips
            limits:
              google.com/tpu: 4
    workerTemplate:
      spec:
        nodeSelector: *slice
        containers:
        - name: vllm
          image: vllm/vllm-tpu:latest
          command: [ray, start, --block, "--address=$(LWS_LEADER_ADDRESS):6379"]
          resources: *chips
---
# Preemption and planned moves leave one group serving.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: vllm
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: vllm}
