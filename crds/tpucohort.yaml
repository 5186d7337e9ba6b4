apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpucohorts.slicegate.dev
spec:
  group: slicegate.dev
  scope: Cluster
  names:
    kind: TpuCohort
    plural: tpucohorts
    singular: tpucohort
    categories: [tpu]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Parent, type: string, jsonPath: .spec.parentName}
    - {name: Chips, type: integer, jsonPath: .status.usedChips}
    - {name: Quota, type: integer, jsonPath: .status.nominalChips}
    - {name: Pending, type: integer, jsonPath: .status.pendingJobs}
    - {name: Admitted, type: integer, jsonPath: .status.admittedJobs}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Share, type: integer, priority: 1, jsonPath: .status.share}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A group of queues and other cohorts that lend each other unused quota. It needs an object only
          to have a parent, quota of its own or a weight.
        x-kubernetes-validations:
        - rule: '!has(self.spec.parentName) || self.spec.parentName != self.metadata.name'
          fieldPath: .spec.parentName
          reason: FieldValueForbidden
          message: a cohort cannot be its own parent
        properties:
          spec:
            type: object
            default: {}
            description: Its place in the tree of cohorts, and its limits.
            x-kubernetes-validations:
            - rule: >-
                has(self.parentName) || !has(self.quotas) ||
                self.quotas.all(q, !has(q.borrowingLimit) && !has(q.lendingLimit))
              fieldPath: .quotas
              reason: FieldValueForbidden
              message: borrowingLimit and lendingLimit need a parentName
            properties:
              parentName:
                type: string
                minLength: 1
                maxLength: 253
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: The cohort that it belongs to. A tree with a cycle admits nothing.
              quotas:
                type: array
                maxItems: 64
                description: Chips on top of its members' own, and limits on what they borrow and lend together.
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a.flavor == b.flavor))
                  message: each flavor may be listed only once
                items:
                  type: object
                  required: [flavor, nominalQuota]
                  properties:
                    flavor:
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                      description: >-
                        A TpuFlavor, or a built-in flavor: a generation, with -spot or -flex for such
                        capacity (v5e, v5e-spot, tpu7x-flex).
                    nominalQuota:
                      type: integer
                      minimum: 0
                      maximum: 1000000000
                      description: The chips that are its own. List a flavor with 0 in order to borrow it.
                    borrowingLimit:
                      type: integer
                      minimum: 0
                      maximum: 1000000000
                      description: The most chips that it may use beyond its own. The default is no limit.
                    lendingLimit:
                      type: integer
                      minimum: 0
                      maximum: 1000000000
                      description: The most of its chips that others may borrow. The default is all.
              weight:
                type: number
                minimum: 0
                maximum: 1000000
                default: 1
                description: >-
                  With --fair-sharing, its claim on spare chips relative to its siblings'. With 0 it
                  borrows last and is preempted first.
                x-kubernetes-validations:
                - rule: self == 0.0 || self >= 0.001
                  message: must be 0, or at least 0.001
          status:
            type: object
            description: The jobs and usage of all queues below it.
            properties:
              conditions:
                type: array
                description: Active tells whether its queues can admit jobs.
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
              pendingJobs: {type: integer, description: Jobs that wait.}
              admittedJobs: {type: integer, description: Jobs that hold quota.}
              usedChips: {type: integer, description: The chips that are held or reserved in all flavors together.}
              nominalChips: {type: integer, description: The nominal quota of all flavors together. Absent without a limit.}
              pastUsage:
                type: object
                description: With --usage-half-life, what fair sharing remembers.
                properties:
                  chips: {type: number, description: 'The mean of usedChips, in which older times count less.'}
                  asOf: {type: string, format: date-time, description: When usedChips last changed.}
              share:
                type: integer
                description: >-
                  The most that it borrows, in thousandths of what its cohort can lend, divided by its
                  weight. Fair sharing serves the lowest first.
              usage:
                type: array
                description: What its jobs hold or have reserved.
                items:
                  type: object
                  properties:
                    flavor: {type: string, description: The flavor.}
                    chips: {type: integer, description: Chips in use.}
                    borrowed: {type: integer, description: Those of them that are beyond its own quota.}
