# An Indexed Job that finds its first worker by name, with what usually comes with it.
apiVersion: v1
kind: Service
metadata: {name: peers}
spec:
  clusterIP: None
  selector: {job-name: serve}
---
apiVersion: v1
kind: Service
metadata: {name: serve}
spec:
  selector: {job-name: serve}
  ports: [{port: 8000}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {warm: "yes", batch: "010"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: serve}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  activeDeadlineSeconds: 3600
  maxFailedIndexes: 1
  podFailurePolicy:
    rules:
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
    - {action: Ignore, onExitCodes: {operator: In, values: [3]}}
    - {action: FailJob, onExitCodes: {operator: In, values: [2, 3, 4]}}
  template:
    spec:
      subdomain: peers
      restartPolicy: OnFailure
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
        cloud.google.com/gke-tpu-topology: 2x4
      containers:
      - name: server
        image: example.com/serve:1
        env: [{name: FIRST, value: "serve-0.peers:5000"}]
        resources:
          limits: {google.com/tpu: "4"}
