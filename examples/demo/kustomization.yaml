# What `make demo` submits. By hand, in `make sandbox`:
#   kubectl apply -f deploy/admission.yaml && kubectl apply -k examples/demo
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [teams.yaml, llama.yaml, vit.yaml]
configMapGenerator:
- {name: trainer, namespace: language, files: [train.py]}
generatorOptions: {disableNameSuffixHash: true}
