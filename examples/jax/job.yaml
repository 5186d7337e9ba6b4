# train.py on two slices, or one. Replace BUCKET. `make test-jax` runs it on CPU; it has not run on real TPUs.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: jax}
spec:
  accelerator: v5e
  topology: 2x4
  slices: 2
  elastic: {sliceCounts: [1]}
  checkpoint: {dir: "gs://BUCKET/jax"}
  restart: {firstProgressTimeoutSeconds: 600, progressTimeoutSeconds: 120}
  template:
    spec:
      terminationGracePeriodSeconds: 15   # time to save after SIGTERM
      containers:
      - name: train
        image: us-docker.pkg.dev/cloud-tpu-images/jax-ai-image/tpu:latest
        command: [python, /app/train.py, --steps=200]
        volumeMounts: [{name: app, mountPath: /app}]
      volumes:
      - {name: app, configMap: {name: jax-trainer}}
