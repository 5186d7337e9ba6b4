# MaxText on two slices. It reads its data through Cloud Storage FUSE, and checkpoints to the hosts'
# memory, from where GKE's multi-tier checkpointing copies to peers and to a bucket.
#
# Replace BUCKET, and the image with your build of MaxText. The cluster needs the GcsFuseCsiDriver
# and HighScaleCheckpointing add-ons and a CheckpointConfiguration, and the ServiceAccount needs
# access to the bucket. This follows MaxText's and GKE's documentation, and has not run on real TPUs.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: maxtext}
spec:
  accelerator: v6e
  topology: 4x4
  slices: 2
  checkpoint: {dir: "gs://BUCKET/maxtext"}
  template:
    metadata:
      annotations: {gke-gcsfuse/volumes: "true"}   # GKE adds the FUSE sidecar
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
      - name: train
        image: example.com/maxtext:latest
        command: [python3, -m, maxtext.trainers.pre_train.train, src/maxtext/configs/base.yml]
        args:
        # With the same name and directory, every attempt resumes from the latest checkpoint.
        - run_name=$(SLICEGATE_JOB)
        - base_output_directory=$(SLICEGATE_CHECKPOINT_DIR)
        - steps=10000
        - dataset_type=grain
        - grain_file_type=arrayrecord
        - grain_train_files=/data/c4/c4-train.array_record*
        - enable_multi_tier_checkpointing=true
        - local_checkpoint_directory=/local
        - local_checkpoint_period=20
        - multi_tier_checkpointing_backup_interval_minutes=20
        volumeMounts:
        - {name: data, mountPath: /data, readOnly: true}
        - {name: local-checkpoints, mountPath: /local}
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - name: data
        csi:
          driver: gcsfuse.csi.storage.gke.io
          volumeAttributes: {bucketName: BUCKET, mountOptions: implicit-dirs, hostNetworkPodKSA: "true"}
      - {name: local-checkpoints, csi: {driver: multitier-checkpoint.csi.storage.gke.io}}
      - {name: shm, emptyDir: {medium: Memory}}
