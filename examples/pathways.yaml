# Pathways: one Python program on a CPU head drives two slices. The head starts first and alone
# decides success. Its resource manager and proxy are native sidecars.
#
# Replace BUCKET, and the main image with your build of MaxText. This follows the Pathways on Cloud
# documentation, and has not run on real TPUs. A lost slice restarts everything, the head included,
# so Pathways' elastic mode does not apply.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: pathways}
spec:
  accelerator: v6e
  topology: 4x4
  slices: 2
  checkpoint: {dir: "gs://BUCKET/pathways"}
  replicatedJobName: worker
  companions:
  - name: pathways-head
    leader: true
    startFirst: true
    template:
      spec:
        hostNetwork: true
        dnsPolicy: ClusterFirstWithHostNet
        initContainers:
        - name: pathways-rm
          image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/server:latest
          restartPolicy: Always
          args:
          - --node_type=resource_manager
          - --server_port=29001
          - --instance_type=tpuv6e:4x4
          - --instance_count=$(SLICEGATE_SLICE_COUNT)
          - --gcs_scratch_location=gs://BUCKET/scratch
          env:
          - {name: HOST_ADDRESS, value: $(SLICEGATE_COORDINATOR)}
          - {name: JOBSET_NAME, value: $(SLICEGATE_JOB)}
          - {name: REPLICATED_JOB_NAME, value: pathways-head}
          - {name: TPU_SKIP_MDS_QUERY, value: "true"}
          ports: [{containerPort: 29001}, {containerPort: 29002}]
          resources: {requests: {cpu: "8", memory: 32G}}
        - name: pathways-proxy
          image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/proxy_server:latest
          restartPolicy: Always
          args:
          - --server_port=29000
          - --resource_manager_address=$(SLICEGATE_COORDINATOR):29001
          - --gcs_scratch_location=gs://BUCKET/scratch
          ports: [{containerPort: 29000}]
          resources: {requests: {cpu: "8", memory: 32G}}
        containers:
        - name: main
          image: example.com/maxtext:latest
          command: [python3, -m, maxtext.trainers.pre_train.train, src/maxtext/configs/base.yml]
          args:
          - enable_single_controller=true
          - run_name=$(SLICEGATE_JOB)
          - base_output_directory=$(SLICEGATE_CHECKPOINT_DIR)
          - dataset_type=synthetic
          - steps=1000
          env:
          - {name: JAX_PLATFORMS, value: proxy}
          - {name: JAX_BACKEND_TARGET, value: "grpc://$(SLICEGATE_COORDINATOR):29000"}
          - {name: XCLOUD_ENVIRONMENT, value: GCP}
          resources: {requests: {cpu: "8", memory: 32G}}
  template:
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
      - name: pathways-worker
        image: us-docker.pkg.dev/cloud-tpu-v2-images/pathways/server:latest
        args:
        - --server_port=29005
        - --resource_manager_address=$(SLICEGATE_COORDINATOR):29001
        - --gcs_scratch_location=gs://BUCKET/scratch
        env:
        - {name: MEGASCALE_COORDINATOR_ADDRESS, value: $(SLICEGATE_COORDINATOR)}
        - {name: MEGASCALE_NUM_SLICES, value: $(SLICEGATE_SLICE_COUNT)}
        - {name: MEGASCALE_SLICE_ID, value: $(SLICEGATE_SLICE_INDEX)}
        - {name: JOBSET_NAME, value: $(SLICEGATE_JOB)}
        - {name: REPLICATED_JOB_NAME, value: worker}
        - {name: XCLOUD_ENVIRONMENT, value: GCP}
        ports: [{containerPort: 29005}, {containerPort: 29006}, {containerPort: 8471}, {containerPort: 8080}]
