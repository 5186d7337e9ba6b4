# A Ray cluster for the life of one job, without KubeRay: a CPU head that runs the driver, and a Ray
# node on each TPU host. The job succeeds when the driver does.
#
# This follows Ray's documentation, and has not run on real TPUs. Pin the image, so that all pods
# have the same version of Ray.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: ray}
spec:
  accelerator: v6e
  topology: 4x4
  companions:
  - name: head
    leader: true
    startFirst: true
    template:
      spec:
        containers:
        - name: head
          image: &image rayproject/ray:nightly-py312-tpu
          command: [bash, -c, 'ray start --head --port=6379 --num-cpus=0 && exec python -c "$DRIVER"']
          env:
          - name: DRIVER
            value: |
              import os
              import ray

              @ray.remote(resources={"TPU": 4})
              def count_chips():
                  import jax
                  return jax.device_count()

              ray.init(address="auto")
              hosts = int(os.environ["SLICEGATE_WORKER_COUNT"])
              print(ray.get([count_chips.remote() for _ in range(hosts)]))
          readinessProbe: {tcpSocket: {port: 6379}}   # the workers start once this passes
          resources: {requests: {cpu: "4", memory: 16Gi}}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
  template:
    spec:
      containers:
      - name: worker
        image: *image
        command: [ray, start, --block, "--address=$(SLICEGATE_COORDINATOR):6379", '--resources={"TPU": 4}']
        env:
        - {name: TPU_NAME, value: $(SLICEGATE_JOB)-$(SLICEGATE_SLICE_INDEX)}   # Ray's name for the slice
        volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory}}]
