apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata:
  name: rl
spec:
  accelerator: v5p
  topology: 2x2x2
  restart:
    maxRestarts: 0
  replicatedJobName: worker
  template:
    spec:
      containers:
      - name: worker
        image: example.com/worker:1
        env:
        - name: HEAD
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['jobset.sigs.k8s.io/coordinator']
        resources:
          limits:
            google.com/tpu: 4
  companions:
  - name: head
    leader: true
    startFirst: true
    template:
      spec:
        nodeSelector:
          cloud.google.com/gke-nodepool: cpu
        initContainers:
        - name: proxy
          image: example.com/proxy:1
          restartPolicy: Always
          args:
          - --num_elastic_slices=1
        containers:
        - name: client
          image: example.com/client:1
