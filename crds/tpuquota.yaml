apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuquotas.slicegate.dev
spec:
  group: slicegate.dev
  scope: Namespaced
  names:
    kind: TpuQuota
    plural: tpuquotas
    singular: tpuquota
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          The queues that this namespace may use, and the slices that are free. The controller writes it,
          a few seconds late, and `kubectl tpu queues` shows it.
        properties:
          queues:
            type: array
            description: Its queues. The figures count the jobs of all namespaces.
            items:
              type: object
              properties:
                name: {type: string, description: The TpuQueue.}
                default: {type: boolean, description: Jobs that name no queue go there.}
                unlimited: {type: boolean, description: It has no quota.}
                notice: {type: string, description: 'Why it admits nothing, or when it will stop.'}
                admittedJobs: {type: integer, description: Jobs that hold quota.}
                pendingJobs: {type: integer, description: Jobs that wait.}
                defaultRunSeconds: {type: integer, description: The time limit of a job that names none.}
                maxRunSeconds: {type: integer, description: The longest time limit.}
                maxRunningJobs: {type: integer, description: How many jobs of one namespace may run.}
                maxWaitingJobs: {type: integer, description: How many may wait.}
                flavors:
                  type: array
                  description: Its chips in each flavor.
                  items:
                    type: object
                    properties:
                      flavor: {type: string, description: The flavor.}
                      nominalQuota: {type: integer, description: The chips that are its own.}
                      usedChips: {type: integer, description: Those in use.}
                      availableChips: {type: integer, description: 'Those that it could still use, borrowed ones included.'}
          slices:
            type: array
            description: The slices in those queues' flavors.
            items:
              type: object
              properties:
                flavor: {type: string, description: Their flavor.}
                topology: {type: string, description: Their shape.}
                free: {type: integer, description: How many are free.}
                total: {type: integer, description: How many there are.}
