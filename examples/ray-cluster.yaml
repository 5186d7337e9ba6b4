# A Ray cluster whose autoscaler asks for up to four slices, for a managed namespace: docs/ray.md.
# Nothing in it is particular to Slicegate.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template:
      spec:
        containers:
        - name: ray
          image: rayproject/ray:2.55.1
          resources:
            limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
  - groupName: tpu
    replicas: 1
    minReplicas: 0
    maxReplicas: 4
    numOfHosts: 4
    template:
      spec:
        nodeSelector:
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 4x4
        containers:
        - name: ray
          image: rayproject/ray:2.55.1
          resources:
            limits: {cpu: "24", memory: 128Gi, google.com/tpu: 4}
