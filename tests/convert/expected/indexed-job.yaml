apiVersion: v1
kind: Service
metadata:
  name: serve-svc
spec:
  selector:
    slicegate.dev/job: serve
  ports:
  - port: 8000
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  warm: "yes"
  batch: "010"
---
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata:
  name: serve
spec:
  accelerator: v5e
  topology: 2x4
  maxRunSeconds: 3600
  restart:
    maxRestarts: 6
    fatalExitCodes:
      operator: In
      values:
      - 2
      - 4
  template:
    spec:
      containers:
      - name: server
        image: example.com/serve:1
        env:
        - name: FIRST
          value: serve-0.peers:5000
        resources:
          limits:
            google.com/tpu: "4"
