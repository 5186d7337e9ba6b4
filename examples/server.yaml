# A model server for a managed namespace: docs/serving.md. Nothing in it is particular to Slicegate
# but the annotation, which is optional.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  replicas: 1
  # With these, a rollout needs no spare slice.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 1}
  selector:
    matchLabels: {app: vllm}
  template:
    metadata:
      labels: {app: vllm}
      annotations:
        slicegate.dev/options: "restart: {startTimeoutSeconds: 7200}"
    spec:
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 2x2
      containers:
      - name: vllm
        image: vllm/vllm-tpu:latest
        args: [vllm, serve, Qwen/Qwen3-8B, --tensor-parallel-size=4, --port=8000]
        ports:
        - containerPort: 8000
        readinessProbe:
          httpGet: {path: /health, port: 8000}
        resources:
          limits:
            google.com/tpu: 4
