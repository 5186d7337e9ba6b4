apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuflavors.slicegate.dev
spec:
  group: slicegate.dev
  scope: Cluster
  names:
    kind: TpuFlavor
    plural: tpuflavors
    singular: tpuflavor
    categories: [tpu]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Capacity, type: string, jsonPath: .spec.capacity}
    - {name: Slices, type: integer, jsonPath: .status.slices}
    - {name: Free, type: integer, jsonPath: .status.freeSlices}
    - {name: Chips, type: integer, jsonPath: .status.chips}
    - {name: Price, type: string, jsonPath: .spec.pricePerChipHour}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Provisioning, type: string, priority: 1, jsonPath: .spec.provisioning.method}
    - {name: Until, type: string, priority: 1, jsonPath: .spec.availableUntil}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A kind of slice that quotas can name. A slice has exactly one flavor: of the TpuFlavors of its
          capacity type, the one that matches it with the most nodeLabels (ties go by name), else a
          built-in one such as v5e or v5e-spot.
        properties:
          spec:
            type: object
            default: {}
            description: Which slices are of this flavor, and what using them takes.
            properties:
              capacity:
                type: string
                enum: [Standard, Spot, Flex]
                default: Standard
                description: >-
                  How its hosts are bought. Standard is reserved or on-demand. Workers tolerate GKE's
                  taints for that capacity.
              nodeLabels:
                type: object
                maxProperties: 64
                additionalProperties: {type: string, maxLength: 63}
                description: Labels that every host of the slice must have.
              tolerations:
                type: array
                maxItems: 64
                description: Added to the workers.
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: >-
                      self.?operator.orValue('Equal') == 'Exists' ?
                      self.?value.orValue('') == '' : self.?key.orValue('') != ''
                    message: the operator Equal needs a key, and Exists takes no value
                  - rule: "!has(self.tolerationSeconds) || self.?effect.orValue('') == 'NoExecute'"
                    message: tolerationSeconds needs the effect NoExecute
                  properties:
                    key: {type: string, maxLength: 317, description: The taint's key. The default is any.}
                    operator:
                      type: string
                      enum: [Equal, Exists]
                      description: Whether the taint's value must match. The default is Equal.
                    value: {type: string, maxLength: 63, description: The taint's value.}
                    effect:
                      type: string
                      enum: [NoSchedule, PreferNoSchedule, NoExecute]
                      description: The taint's effect. The default is any.
                    tolerationSeconds:
                      type: integer
                      description: How long a worker stays after a NoExecute taint. The default is for ever.
              pricePerChipHour:
                type: string
                pattern: '^[0-9]{1,6}(\.[0-9]{1,6})?$'
                description: A decimal number in quotes, such as "1.35", in any currency. It gives jobs a cost.
              availableUntil:
                type: string
                format: date-time
                description: When its slices go, such as the end of a calendar reservation.
              provisioning:
                type: object
                description: >-
                  Pools of this flavor may have no nodes yet, and a job that has the quota asks the
                  autoscaler for the slices that it lacks. Name the accelerator in nodeLabels, or it is
                  asked for every generation.
                required: [method]
                properties:
                  method:
                    type: string
                    enum: [ProvisioningRequest, PlaceholderPods]
                    description: >-
                      One ProvisioningRequest for each slice (queued provisioning), or one pending pod for
                      each host (plain autoscaling).
                  className:
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                    default: queued-provisioning.gke.io
                    description: The requests' provisioningClassName.
                  parameters:
                    type: object
                    maxProperties: 99
                    additionalProperties: {type: string, maxLength: 255}
                    description: The requests' parameters. A job's maxRunSeconds replaces maxRunDurationSeconds.
                  topologies:
                    type: array
                    maxItems: 256
                    items: {type: string, maxLength: 32, pattern: '^[1-9][0-9]*([xX][1-9][0-9]*){1,2}$'}
                    description: The shapes that can be provisioned, such as 4x4. The default is any.
                  timeoutSeconds:
                    type: integer
                    minimum: 1
                    maximum: 3153600000
                    description: A job that has waited this long tries its next flavor, if it has one.
          status:
            type: object
            description: The slices that are of this flavor.
            properties:
              conditions:
                type: array
                description: Active is False if the cluster lacks what its provisioning needs.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type]
                  properties:
                    type: {type: string, description: What the condition is about.}
                    status: {type: string, description: True or False.}
                    reason: {type: string, description: 'Why, in one word.'}
                    message: {type: string, description: 'Why, in full.'}
                    lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                    observedGeneration: {type: integer, description: The generation of the spec that it describes.}
              slices: {type: integer, description: How many there are.}
              freeSlices: {type: integer, description: How many of them are free.}
              chips: {type: integer, description: The chips of them all.}
