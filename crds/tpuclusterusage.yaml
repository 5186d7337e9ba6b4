apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuclusterusages.slicegate.dev
spec:
  group: slicegate.dev
  scope: Cluster
  names:
    kind: TpuClusterUsage
    plural: tpuclusterusages
    singular: tpuclusterusage
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          Part of the usage history of one namespace, or of the fleet. The controller writes it, and
          `kubectl tpu usage` reads it.
        properties:
          format: {type: integer, description: The version of the format of its rows.}
          start: {type: string, format: date-time, description: The time that its rows count from.}
          texts: {type: array, items: {type: string}, description: 'The queues, flavors, users and labels that rows name by number.'}
          rows: {type: array, items: {type: string}, description: 'One for each period of a job, or for older ones each day.'}
