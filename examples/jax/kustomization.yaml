# kubectl apply -k examples/jax
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [job.yaml]
configMapGenerator:
- {name: jax-trainer, files: [train.py]}
generatorOptions: {disableNameSuffixHash: true}
