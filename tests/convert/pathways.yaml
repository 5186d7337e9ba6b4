# A head without TPUs that starts first and decides success.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: rl}
spec:
  coordinator: {replicatedJob: head}
  startupPolicy: {startupPolicyOrder: InOrder}
  successPolicy: {operator: All, targetReplicatedJobs: [head]}
  failurePolicy: {restartStrategy: Recreate}
  replicatedJobs:
  - name: head
    template:
      metadata:
        annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: kubernetes.io/hostname}
      spec:
        backoffLimit: 0
        template:
          spec:
            nodeSelector: {cloud.google.com/gke-nodepool: cpu}
            initContainers:
            - name: proxy
              image: example.com/proxy:1
              restartPolicy: Always
              args: [--num_elastic_slices=1]
            containers: [{name: client, image: example.com/client:1}]
  - name: worker
    template:
      spec:
        parallelism: 2
        completions: 2
        backoffLimit: 8
        template:
          spec:
            restartPolicy: OnFailure
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
              cloud.google.com/gke-tpu-topology: 2x2x2
            containers:
            - name: worker
              image: example.com/worker:1
              env:
              - name: HEAD
                valueFrom:
                  fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/coordinator']"}
              resources:
                limits: {google.com/tpu: 4}
