apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata:
  name: tune
  annotations:
    owner: vision
spec:
  accelerator: v6e
  topology: 2x4
  queue: default
  restart:
    maxRestarts: 6
  template:
    spec:
      containers:
      - name: tune
        image: example.com/tune:1
        resources:
          limits:
            google.com/tpu: "8"
        terminationMessagePath: /dev/termination-log
      securityContext: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  rate: "0.1"
