# One slice of 16 chips. Each of its four workers says who it is, and exits. Apply quota.yaml first.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: hello}
spec:
  accelerator: v5e
  topology: 4x4
  template:
    spec:
      containers:
      - name: hello
        image: busybox:1.37
        command: [echo, "worker $(SLICEGATE_WORKER_INDEX) of $(SLICEGATE_WORKER_COUNT)"]
