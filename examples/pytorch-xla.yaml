# PyTorch/XLA's ResNet-50 example on fake data. It starts a process for each chip, and finds the
# other hosts through TPU_WORKER_ID and TPU_WORKER_HOSTNAMES.
#
# This follows PyTorch/XLA's documentation, and has not run on real TPUs.
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: resnet}
spec:
  accelerator: v5litepod-16
  restart: {maxRestarts: 1}
  template:
    spec:
      initContainers:
      - name: fetch
        image: &image us-central1-docker.pkg.dev/tpu-pytorch-releases/docker/xla:r2.6.0_3.10_tpuvm_cxx11
        command: [git, clone, --depth=1, --branch=r2.6, "https://github.com/pytorch/xla.git", /src/xla]
        volumeMounts: [{name: src, mountPath: /src}]
      containers:
      - name: train
        image: *image
        command: [python3, /src/xla/test/test_train_mp_imagenet.py]
        args: [--fake_data, --model=resnet50, --batch_size=128, --num_epochs=1]
        env: [{name: PJRT_DEVICE, value: TPU}]
        volumeMounts:
        - {name: src, mountPath: /src}
        - {name: shm, mountPath: /dev/shm}
      volumes:
      - {name: src, emptyDir: {}}
      - {name: shm, emptyDir: {medium: Memory}}
