# Half of a 4x4 pool, with a worker as its coordinator.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {generateName: half-}
spec:
  coordinator: {replicatedJob: slice}
  failurePolicy:
    maxRestarts: 2
    restartStrategy: InPlaceRestart
    rules: [{action: RestartJobSetAndIgnoreMaxRestarts}]
  replicatedJobs:
  - name: slice
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 0
        template:
          metadata:
            annotations:
              cloud.google.com/gke-tpu-slice-topology: 2x4
              kueue.x-k8s.io/podset-required-topology: cloud.google.com/gke-tpu-slice-2x4-id
          spec:
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
              cloud.google.com/gke-tpu-topology: 4x4
            containers:
            - name: train
              image: example.com/train:1
              env:
              - name: FIRST
                valueFrom:
                  fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/coordinator']"}
              resources:
                limits: {google.com/tpu: 4}
