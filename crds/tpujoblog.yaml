apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpujoblogs.slicegate.dev
spec:
  group: slicegate.dev
  scope: Namespaced
  names:
    kind: TpuJobLog
    plural: tpujoblogs
    singular: tpujoblog
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Attempt, type: integer, jsonPath: .attempt}
    - {name: Pod, type: string, jsonPath: .pod}
    - {name: Source, type: string, jsonPath: .source}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          The end of the log of the worker whose failure ended an attempt. The controller writes it, and
          `kubectl tpu logs --previous` prints it. It is deleted with its job.
        properties:
          attempt: {type: integer, description: The attempt.}
          pod: {type: string, description: The worker's pod.}
          host: {type: string, description: Where it ran.}
          container: {type: string, description: The container that failed.}
          source: {type: string, description: 'Log, or TerminationMessage if the log could not be read.'}
          text: {type: string, maxLength: 16384, description: The last lines.}
