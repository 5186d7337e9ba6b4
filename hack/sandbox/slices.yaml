# GKE's Slice API, written for the sandbox. The rules are those that GKE's webhook is known to have.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: slices.accelerator.gke.io
spec:
  group: accelerator.gke.io
  scope: Cluster
  names: {kind: Slice, plural: slices}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Topology, type: string, jsonPath: .spec.topology}
    - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Joins cubes, or takes part of one, as a slice.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 49 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: the name must be a DNS label of at most 49 characters
        properties:
          spec:
            type: object
            required: [type, topology, partitionIds]
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: the spec cannot change
            - rule: >-
                self.topology in ['2x2x1', '2x2x2', '2x2x4', '2x4x4'] ? size(self.partitionIds) == 1 :
                [[int(self.topology.split('x')[0]), int(self.topology.split('x')[1]), int(self.topology.split('x')[2])]]
                .all(s, s.isSorted() && s.all(side, side % 4 == 0) && s[0] * s[1] * s[2] == 64 * size(self.partitionIds))
              message: a part of a cube takes one id; ascending multiples of 4 take one for each 64 chips
            properties:
              type: {type: string, enum: [tpu7x]}
              topology: {type: string, maxLength: 16, pattern: '^\d+x\d+x\d+$'}
              partitionIds:
                type: array
                minItems: 1
                maxItems: 144
                x-kubernetes-list-type: set
                items: {type: string, maxLength: 63}
          status:
            type: object
            properties:
              conditions:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
