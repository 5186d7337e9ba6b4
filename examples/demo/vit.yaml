# A plain JobSet, with nothing of Slicegate's in it. Its namespace is managed, so it is queued all the same.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: vit
  namespace: vision
  annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool}
spec:
  replicatedJobs:
  - name: slice
    replicas: 2
    template:
      spec:
        parallelism: 4
        completions: 4
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
              cloud.google.com/gke-tpu-topology: 4x4
            containers:
            - name: train
              image: python:3.13-slim
              command: [python, -c, "import time; time.sleep(1)"]
              resources: {limits: {google.com/tpu: 4}}
