# On tpu7x a host's four chips may be split between two containers, one for each NUMA node.
#
# Replace POLICY with the workload policy of your pools. This follows GKE's documentation, and has
# not run on real TPUs.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: ironwood}
spec:
  accelerator: tpu7x
  topology: 2x2x2
  template:
    spec:
      nodeSelector: {cloud.google.com/placement-policy-name: POLICY}
      containers:
      - &half
        name: first
        image: us-docker.pkg.dev/cloud-tpu-images/jax-ai-image/tpu:latest
        command: [python, -c, "import jax; print(jax.local_device_count(), 'of', jax.device_count())"]
        resources: {limits: {google.com/tpu: 2}}
      - <<: *half
        name: second
