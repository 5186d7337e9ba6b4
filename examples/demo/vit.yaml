apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: vit, namespace: vision}
spec:
  accelerator: v5e
  topology: 4x4
  slices: 2
  checkpoint: {dir: /checkpoints/vit}
  template:
    spec:
      containers:
      - name: train
        image: python:3.13-slim
        command: [python, /app/train.py, --steps=10]
        volumeMounts:
        - {name: app, mountPath: /app}
        - {name: checkpoints, mountPath: /checkpoints}
      volumes:
      - {name: app, configMap: {name: trainer}}
      - {name: checkpoints, nfs: {server: nfs.example.com, path: /vision}}
