# The cluster autoscaler's ProvisioningRequest API, written for the sandbox: the same fields and
# limits as upstream's v1.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequests.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: ProvisioningRequest
    plural: provisioningrequests
    shortNames: [provreq, provreqs]
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Provisioned, type: string, jsonPath: '.status.conditions[?(@.type=="Provisioned")].status'}
    - {name: Failed, type: string, jsonPath: '.status.conditions[?(@.type=="Failed")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Asks the autoscaler for nodes for a group of pods, all at once.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [podSets, provisioningClassName]
            x-kubernetes-validations: [{rule: self == oldSelf, message: Value is immutable}]
            properties:
              provisioningClassName: &name
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              parameters:
                type: object
                maxProperties: 100
                additionalProperties: {type: string, maxLength: 255}
              podSets:
                type: array
                minItems: 1
                maxItems: 32
                items:
                  type: object
                  required: [count, podTemplateRef]
                  properties:
                    count: {type: integer, format: int32, minimum: 1}
                    podTemplateRef:
                      type: object
                      properties: {name: *name}
          status:
            type: object
            properties:
              provisioningClassDetails:
                type: object
                maxProperties: 64
                additionalProperties: {type: string, maxLength: 32768}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64}
