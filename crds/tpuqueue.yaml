apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuqueues.slicegate.dev
spec:
  group: slicegate.dev
  scope: Cluster
  names:
    kind: TpuQueue
    plural: tpuqueues
    singular: tpuqueue
    shortNames: [tq]
    categories: [tpu]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Active, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].status'}
    - {name: Cohort, type: string, jsonPath: .spec.cohortName}
    - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy}
    - {name: Chips, type: integer, jsonPath: .status.usedChips}
    - {name: Quota, type: integer, jsonPath: .status.nominalChips}
    - {name: Pending, type: integer, jsonPath: .status.pendingJobs}
    - {name: Admitted, type: integer, jsonPath: .status.admittedJobs}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Share, type: integer, priority: 1, jsonPath: .status.share}
    - name: Message
      type: string
      priority: 1
      jsonPath: '.status.conditions[?(@.type=="Active")].message'
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A line of TpuSliceJobs, with a quota of chips in each flavor. Lowering a quota or deleting a
          queue evicts nobody.
        required: [spec]
        properties:
          spec:
            type: object
            description: Who may use the queue, how much it may use, and in what order.
            required: [namespaceSelector]
            x-kubernetes-validations:
            - rule: >-
                has(self.cohortName) || !has(self.quotas) ||
                self.quotas.all(q, !has(q.borrowingLimit) && !has(q.lendingLimit))
              fieldPath: .quotas
              reason: FieldValueForbidden
              message: borrowingLimit and lendingLimit need a cohortName
            - rule: >-
                !self.?unlimited.orValue(false) ||
                (!has(self.cohortName) && size(self.?quotas.orValue([])) == 0)
              fieldPath: .unlimited
              reason: FieldValueForbidden
              message: an unlimited queue can have neither quotas nor a cohortName
            - rule: '!has(self.defaultRunSeconds) || !has(self.maxRunSeconds) || self.defaultRunSeconds <= self.maxRunSeconds'
              fieldPath: .defaultRunSeconds
              message: the default cannot be above maxRunSeconds
            properties:
              namespaceSelector:
                type: object
                description: The namespaces whose jobs may use the queue. {} is every namespace.
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    type: object
                    maxProperties: 64
                    additionalProperties: {type: string, maxLength: 63}
                    description: Labels that the namespace must have.
                  matchExpressions:
                    type: array
                    maxItems: 64
                    description: Requirements that must all hold.
                    items:
                      type: object
                      required: [key, operator]
                      x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (size(self.?values.orValue([])) > 0)
                        message: In and NotIn need values, and Exists and DoesNotExist take none
                      properties:
                        key: {type: string, minLength: 1, maxLength: 317, description: A label's key.}
                        operator:
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                          description: How the label relates to the values.
                        values:
                          type: array
                          maxItems: 1024
                          items: {type: string, maxLength: 63}
                          description: The values for In and NotIn.
              cohortName:
                type: string
                minLength: 1
                maxLength: 253
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: >-
                  The cohort within which it lends and borrows. A cohort that is only named needs no
                  TpuCohort.
              unlimited:
                type: boolean
                description: Its jobs may use any slice of any flavor. It then has no quotas and no cohort.
              quotas:
                type: array
                maxItems: 64
                description: Its chips in each flavor. Jobs try the flavors in this order.
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a.flavor == b.flavor))
                  message: each flavor may be listed only once
                items:
                  type: object
                  required: [flavor, nominalQuota]
                  x-kubernetes-validations:
                  - rule: '!has(self.lendingLimit) || self.lendingLimit <= self.nominalQuota'
                    fieldPath: .lendingLimit
                    message: a queue cannot lend more than its nominalQuota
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
              preemption:
                type: object
                default: {withinQueue: Never, reclaimWithinCohort: Never, borrowWithinCohort: {policy: Never}}
                description: Whom a job that does not fit may preempt.
                x-kubernetes-validations:
                - rule: self.borrowWithinCohort.policy == 'Never' || self.reclaimWithinCohort != 'Never'
                  fieldPath: .borrowWithinCohort
                  reason: FieldValueForbidden
                  message: needs a reclaimWithinCohort other than Never
                properties:
                  withinQueue:
                    type: string
                    enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                    default: Never
                    description: Which jobs of the same queue.
                  reclaimWithinCohort:
                    type: string
                    enum: [Never, LowerPriority, Any]
                    default: Never
                    description: Which jobs of borrowing queues, in order to get its nominal quota back.
                  borrowWithinCohort:
                    type: object
                    default: {}
                    description: Which jobs of borrowing queues, in order to borrow itself.
                    properties:
                      policy:
                        type: string
                        enum: [Never, LowerPriority]
                        default: Never
                        description: None, or those of a lower priority.
                      maxPriorityThreshold:
                        type: integer
                        format: int32
                        description: Only jobs of at most this priority. The default is no limit.
              queueingStrategy:
                type: string
                enum: [Backfill, StrictFIFO, BestEffortFIFO]
                default: Backfill
                description: >-
                  Jobs are ordered by priority, then age. StrictFIFO: one that does not fit blocks the
                  rest. BestEffortFIFO: later ones may pass it. Backfill: they may, until it has waited
                  reserveAfterSeconds; then only those that cannot delay it.
              reserveAfterSeconds:
                type: integer
                minimum: 0
                maximum: 3153600000
                default: 1800
                description: With Backfill, how long a job waits before slices are saved up for it.
              minRunSeconds:
                type: integer
                minimum: 0
                maximum: 3153600000
                default: 0
                description: How long an attempt of this queue is safe from preemption.
              holdSeconds:
                type: integer
                minimum: 0
                maximum: 3153600000
                default: 900
                description: How long a job keeps its healthy slices while a lost one is replaced.
              progress:
                type: object
                description: Reads steps and checkpoints from the logs of its jobs, unless they say otherwise.
                x-kubernetes-validations:
                - rule: has(self.fromLogs) != has(self.patterns)
                  message: set either fromLogs or patterns
                properties:
                  fromLogs:
                    type: string
                    enum: [MaxText, Orbax, AXLearn, Levanter, None]
                    description: The program whose lines they are.
                  patterns:
                    type: object
                    minProperties: 1
                    description: >-
                      Text to look for in each line. In it {step} is a number, {path} a path, * any text,
                      and a space any number of blanks. They are not regular expressions.
                    properties:
                      step:
                        type: string
                        maxLength: 200
                        description: 'A finished step, such as "step {step}: loss".'
                        x-kubernetes-validations:
                        - rule: self.contains('{step}')
                          message: 'it must contain {step}, as in "step {step}: loss"; it is no regular expression'
                      checkpoint:
                        type: string
                        maxLength: 200
                        description: A committed checkpoint, such as "saved step {step} to {path}".
                        x-kubernetes-validations:
                        - rule: self.contains('{path}')
                          message: it must contain {path}, as in "saved to {path}"; it is no regular expression
              stopPolicy:
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
                description: Hold admits no more jobs. HoldAndDrain also stops those that run.
              holdDetails:
                type: object
                description: Why and when spec.stopPolicy applies.
                x-kubernetes-validations:
                - rule: '!has(self.from) || !has(self.until) || self.from < self.until'
                  message: until must be after from
                properties:
                  reason: {type: string, maxLength: 200, description: Shown wherever the hold is.}
                  from: {type: string, format: date-time, description: When it begins.}
                  until: {type: string, format: date-time, description: When it ends by itself.}
              defaultRunSeconds:
                type: integer
                minimum: 1
                maximum: 3153600000
                description: The maxRunSeconds of a job that names none. Servers have no limit.
              maxRunSeconds:
                type: integer
                minimum: 1
                maximum: 3153600000
                description: The longest maxRunSeconds that a job may have, and the default if there is no other.
              perNamespace:
                type: object
                description: Caps on the jobs that each namespace has in this queue.
                properties:
                  maxRunningJobs: {type: integer, minimum: 1, maximum: 1000000, description: Further jobs wait as JobLimit.}
                  maxWaitingJobs: {type: integer, minimum: 1, maximum: 1000000, description: Further jobs fail as QueueFull.}
          status:
            type: object
            description: The queue's jobs and usage.
            properties:
              conditions:
                type: array
                description: Active tells whether it admits jobs. Its message names flavors that match no slice.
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
