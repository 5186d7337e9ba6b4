apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata:
  name: half
spec:
  accelerator: v6e
  topology: 2x4
  allowSubslice: true
  restart:
    maxRestarts: 2
  template:
    spec:
      containers:
      - name: train
        image: example.com/train:1
        env:
        - name: FIRST
          value: $(SLICEGATE_COORDINATOR)
        resources:
          limits:
            google.com/tpu: 4
