apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuslicejobs.slicegate.dev
spec:
  group: slicegate.dev
  scope: Namespaced
  names:
    kind: TpuSliceJob
    plural: tpuslicejobs
    singular: tpuslicejob
    shortNames: [tsj]
    categories: [tpu]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Admitted")].reason'}
    - {name: Queue, type: string, jsonPath: .status.queue}
    - {name: Accelerator, type: string, jsonPath: .status.accelerator}
    - {name: Topology, type: string, jsonPath: .status.topology}
    - {name: Slices, type: integer, jsonPath: .spec.slices}
    - {name: Attempt, type: integer, jsonPath: .status.attempt}
    - {name: Step, type: integer, jsonPath: .status.progress.step}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Flavor, type: string, priority: 1, jsonPath: .status.flavor}
    - {name: Priority, type: integer, priority: 1, jsonPath: .status.priority}
    - {name: Position, type: integer, priority: 1, jsonPath: .status.queuePosition}
    - {name: Restarts, type: integer, priority: 1, jsonPath: .status.restarts}
    - {name: Disruptions, type: integer, priority: 1, jsonPath: .status.disruptions}
    - name: Message
      type: string
      priority: 1
      jsonPath: '.status.conditions[?(@.type=="Admitted")].message'
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A program that runs on one or more whole TPU slices. It waits in a queue, gets all of its
          slices or none, runs as one JobSet, and restarts as a whole when any part of it is lost.
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: the name must have at most 63 characters, because pods carry it as a label
        - rule: >-
            !has(oldSelf.status) || !has(oldSelf.status.flavor) ||
            (self.spec.accelerator == oldSelf.spec.accelerator &&
            (self.spec.slices == oldSelf.spec.slices || !has(self.spec.workload)) &&
            self.spec.allowSubslice == oldSelf.spec.allowSubslice &&
            self.spec.replicatedJobName == oldSelf.spec.replicatedJobName &&
            has(self.spec.topology) == has(oldSelf.spec.topology) &&
            (!has(self.spec.topology) || self.spec.topology == oldSelf.spec.topology) &&
            has(self.spec.queue) == has(oldSelf.spec.queue) &&
            (!has(self.spec.queue) || self.spec.queue == oldSelf.spec.queue) &&
            has(self.spec.flavors) == has(oldSelf.spec.flavors) &&
            (!has(self.spec.flavors) || self.spec.flavors == oldSelf.spec.flavors))
          fieldPath: .spec
          reason: FieldValueForbidden
          message: >-
            accelerator, topology, allowSubslice, queue, flavors and replicatedJobName cannot
            change while the job holds slices; set spec.suspend and wait for the phase Suspended first
        properties:
          spec:
            type: object
            description: >-
              What to run, and on what. The shape, queue, flavors and replicatedJobName cannot change
              while the job holds slices. The template can, and takes effect at the next attempt.
            required: [accelerator]
            x-kubernetes-validations:
            - rule: has(self.template) || has(self.workload)
              fieldPath: .template
              reason: FieldValueRequired
              message: a pod template for the workers
            - rule: '!has(self.workload) || (!has(self.template) && !has(self.companions))'
              fieldPath: .workload
              message: a job that stands for a workload has no template or companions of its own
            - rule: has(self.workload) == has(oldSelf.workload)
              fieldPath: .workload
              reason: FieldValueForbidden
              message: the object that a job stands for cannot change
            - rule: '!has(self.workload) || (!has(self.elastic) && !has(self.rollback))'
              fieldPath: .workload
              message: a job that stands for a workload can be neither elastic nor rolled back
            - rule: '!has(self.elastic) || self.elastic.sliceCounts.all(count, count <= self.slices)'
              fieldPath: .elastic.sliceCounts
              message: no count can be above spec.slices, which is the most
            - rule: '!self.allowSubslice || self.slices == 1'
              fieldPath: .allowSubslice
              message: only a job of one slice can take a sub-slice
            - rule: '!has(self.companions) || self.companions.all(c, c.name != self.replicatedJobName)'
              fieldPath: .companions
              message: a companion cannot have the name in replicatedJobName, which is the workers'
            properties:
              accelerator:
                type: string
                minLength: 1
                maxLength: 63
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: >-
                  A generation (v5e, v6e, tpu7x, trillium, ironwood), GKE's label value
                  (tpu-v5-lite-podslice) or a sized name (v5litepod-16, v5p-128), in any letter case.
              topology:
                type: string
                maxLength: 32
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: >-
                  The shape of one slice, such as 4x4 or 2x2x4. It may be left out with a sized name,
                  and must otherwise have as many chips as that name.
              slices:
                type: integer
                minimum: 1
                maximum: 1024
                default: 1
                description: >-
                  How many slices, at most 1024. More than one needs a multi-host shape. Changing it
                  resizes a running job.
              elastic:
                type: object
                description: Lets the job run on fewer slices while it cannot have them all.
                required: [sliceCounts]
                properties:
                  sliceCounts:
                    type: array
                    minItems: 1
                    maxItems: 32
                    items: {type: integer, minimum: 1, maximum: 1024}
                    description: The counts below spec.slices that it can also run on.
                  growAfterSeconds:
                    type: integer
                    minimum: 0
                    maximum: 3153600000
                    default: 1800
                    description: Once there is room to grow, the longest that it waits for a checkpoint.
              allowSubslice:
                type: boolean
                default: false
                description: >-
                  A one-slice job may take part of a larger slice, where GKE's id labels say which
                  hosts are adjacent. It restarts when any host of the larger slice is lost.
              queue:
                type: string
                maxLength: 253
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: >-
                  The TpuQueue to wait in. The default is the namespace's slicegate.dev/default-queue
                  annotation, else "default".
              flavors:
                type: array
                maxItems: 64
                items: {type: string, minLength: 1, maxLength: 253, pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'}
                description: The flavors to try, in order. The default is the queue's, in its order.
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a == b))
                  message: each flavor may be listed only once
              priorityClassName:
                type: string
                maxLength: 253
                pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                description: >-
                  The PriorityClass that orders the job in its queue and decides preemption. The default
                  is the template's, else the cluster's. It is not added to the pods.
              suspend:
                type: boolean
                default: false
                description: True stops the job gracefully and frees its slices; false queues it again.
              restartRequest:
                type: string
                maxLength: 253
                pattern: '^[^\x00]*$'
                description: >-
                  Any text. Changing it restarts a running job on its slices, or queues a failed one
                  again with a fresh budget.
              rollback:
                type: object
                description: Makes one restart resume from another checkpoint than the last.
                required: [restartRequest]
                properties:
                  restartRequest:
                    type: string
                    maxLength: 253
                    description: It counts only when spec.restartRequest changes to this.
                  checkpoint:
                    type: string
                    maxLength: 1024
                    pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                    description: Handed on as SLICEGATE_RESUME_FROM. Without it the job starts afresh.
              queueTimeoutSeconds:
                type: integer
                minimum: 1
                maximum: 3153600000
                description: The job fails if it has not been admitted for the first time by then.
              maxRunSeconds:
                type: integer
                minimum: 1
                maximum: 3153600000
                description: >-
                  A limit on admitted time over all attempts. It lets the job run on slices that are
                  being saved up for a larger one.
              concurrency:
                type: object
                description: Limits how many jobs of a group, such as a sweep, run at a time.
                required: [group, maxRunning]
                properties:
                  group:
                    type: string
                    pattern: '^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$'
                    description: The same for the jobs that count together, within one namespace and queue.
                  maxRunning:
                    type: integer
                    minimum: 1
                    maximum: 1000000
                    description: The job waits while that many of its group are admitted.
              helperTimeoutSeconds:
                type: integer
                minimum: 0
                maximum: 3153600000
                default: 300
                description: >-
                  How long the workers' other containers may run on once every container with chips
                  has exited with 0. They are then stopped, and the job succeeds.
              ttlSecondsAfterFinished:
                type: integer
                minimum: 0
                maximum: 3153600000
                description: The job is deleted this long after it has succeeded or failed.
              checkpoint:
                type: object
                description: Where the program keeps its checkpoints.
                properties:
                  dir:
                    type: string
                    maxLength: 1024
                    pattern: '^[^\x00]*$'
                    description: Handed unchanged to every attempt, as SLICEGATE_CHECKPOINT_DIR.
              progress:
                type: object
                description: Reads steps and checkpoints from the workers' logs. The default is the queue's.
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
              restart:
                type: object
                default: {}
                description: When an attempt counts as failed, and how often another follows.
                properties:
                  maxRestarts:
                    type: integer
                    format: int32
                    minimum: 0
                    default: 4
                    description: Restarts after the job's own failures. Disruptions are free.
                  fatalExitCodes:
                    type: object
                    description: >-
                      Own failures that end the job at once. Only the earliest failed container is
                      tested, and a tie favours a restart.
                    required: [operator, values]
                    properties:
                      operator:
                        type: string
                        enum: [In, NotIn]
                        description: Whether the listed codes are fatal, or all others.
                      values:
                        type: array
                        minItems: 1
                        maxItems: 256
                        items: {type: integer, minimum: 0, maximum: 255}
                        description: Exit codes.
                      containerName:
                        type: string
                        maxLength: 63
                        pattern: '^[^\p{C}\p{Zl}\p{Zp}]*$'
                        description: Only this container's codes can be fatal. The default is any.
                  startTimeoutSeconds:
                    type: integer
                    minimum: 1
                    maximum: 3153600000
                    default: 1800
                    description: The longest time from the JobSet's creation until every worker is ready.
                  firstProgressTimeoutSeconds:
                    type: integer
                    minimum: 1
                    maximum: 3153600000
                    description: >-
                      The longest time from then until the attempt's first reported step, which catches
                      a hang at initialisation. The default is progressTimeoutSeconds.
                  progressTimeoutSeconds:
                    type: integer
                    minimum: 1
                    maximum: 3153600000
                    description: The longest time without a higher reported step. The default is no limit.
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: >-
                  The pod template of every worker (see "kubectl explain podtemplate.template"), of at
                  most 256 KiB. Without a google.com/tpu request its first container gets 4 chips, or all
                  of a smaller slice; a request of 8 picks the one-host 2x4. Leave out nodeName, hostname,
                  subdomain and restartPolicy. The condition Accepted reports any mistake in it.
              workload:
                type: object
                description: >-
                  In place of a template: the workload in a managed namespace that this job stands for.
                  The controller writes the spec of such a job; edit that object instead.
                required: [apiVersion, kind, name, uid]
                x-kubernetes-validations:
                - rule: self.uid == oldSelf.uid && self.kind == oldSelf.kind && self.name == oldSelf.name
                  reason: FieldValueForbidden
                  message: the object that a job stands for cannot change
                properties:
                  apiVersion: {type: string, maxLength: 253, description: Of the object.}
                  kind:
                    type: string
                    enum: [JobSet, Job, Pod, LeaderWorkerSet, RayCluster, RayJob]
                    description: Of the object.
                  group:
                    type: string
                    maxLength: 253
                    description: >-
                      Which of the object's gangs this is: the index of a LeaderWorkerSet's group, or the name
                      of a RayCluster's worker group, a dash and the index of its replica.
                  name: {type: string, maxLength: 253, description: Of the object.}
                  uid: {type: string, maxLength: 64, description: Of the object.}
                  digest: {type: string, maxLength: 64, description: Of what this spec was made from.}
                  problem: {type: string, description: Why the object cannot run as it is.}
                  kueueQueue:
                    type: string
                    maxLength: 253
                    description: The queue in the object's Kueue label, which is the default if it exists.
                  template:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: The parts of its pod template that decide where the pods fit.
              replicatedJobName:
                type: string
                maxLength: 30
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                default: slice
                description: Part of each worker's host name, which is JOBSET-THIS-SLICE-WORKER.JOBSET.
              companions:
                type: array
                maxItems: 16
                description: >-
                  Pods without TPUs that start, stop and restart with the workers, such as a Pathways or
                  Ray head. They cost no quota.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                x-kubernetes-validations:
                - rule: size(self.filter(c, c.leader)) <= 1
                  message: at most one companion can be the leader
                - rule: size(self.filter(c, c.startFirst)) <= 5
                  message: at most 5 companions can start first, which is JobSet's limit
                items:
                  type: object
                  required: [name, template]
                  properties:
                    name:
                      type: string
                      maxLength: 30
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      description: Part of each pod's host name, which is JOBSET-THIS-0-POD.JOBSET.
                    pods: {type: integer, minimum: 1, maximum: 10000, default: 1, description: How many pods.}
                    leader:
                      type: boolean
                      default: false
                      description: >-
                        Its first pod is SLICEGATE_COORDINATOR, and the job succeeds as soon as its pods
                        have. Otherwise the workers decide.
                    startFirst:
                      type: boolean
                      default: false
                      description: All other pods are created only once these are ready.
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: Their pod template, under the same rules as spec.template but without chips.
          # Its objects are atomic, which spares the API server from tracking an owner for each field.
          status:
            type: object
            description: What the job holds and has done. It is the controller's only record of both.
            properties:
              observedGeneration: {type: integer, description: The generation of the spec that this describes.}
              phase:
                type: string
                enum: [Queued, Starting, Running, Restarting, Suspended, Succeeded, Failed]
                description: Where the job stands.
              conditions:
                type: array
                description: >-
                  Accepted: the spec can run. Admitted: it has its slices, or why not. Running: every
                  worker is ready. Succeeded, Failed, Resizing, CheckpointSuspect and MaintenanceScheduled
                  are present only when true, and ReadingLogs only when false.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [type]
                  properties:
                    type: {type: string, description: What the condition is about.}
                    status: {type: string, description: True or False.}
                    reason: {type: string, description: 'Why, in one word.'}
                    message: {type: string, description: 'Why, in full.'}
                    lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                    observedGeneration: {type: integer, description: The generation of the spec that it describes.}
              accelerator: {type: string, description: The generation that the spec resolves to.}
              topology: {type: string, description: The topology that the spec resolves to.}
              chips: {type: integer, description: 'The chips of all its slices together, at the count that it has or waits for.'}
              queue: {type: string, description: The queue that the spec resolves to.}
              priority: {type: integer, description: The value of its PriorityClass.}
              flavor: {type: string, description: The flavor that it is admitted in. Absent when it holds nothing.}
              zone: {type: string, description: The zone of its slices.}
              slices:
                type: array
                description: The slices that it holds now. One that is formed from several cubes has an entry for each.
                items:
                  type: object
                  properties:
                    index: {type: integer, description: Its workers' SLICEGATE_SLICE_INDEX.}
                    name: {type: string, description: 'The TpuSlice, or for a sub-slice TPUSLICE/TOPOLOGY/ID.'}
                    pool: {type: string, description: The node pool.}
                    hostDigest: {type: string, description: 'A digest of its hosts'' names, UIDs and boot IDs when claimed.'}
                    lost: {type: boolean, description: One of its hosts was at fault in this attempt.}
                    partitionId: {type: string, description: GKE's id of the cube or of the part of one.}
                    gkeSlice: {type: string, description: The Slice that is formed from it. Absent while that lacks cubes.}
              reservation:
                type: object
                x-kubernetes-map-type: atomic
                description: What is being freed or provisioned for the job. No other job can take it.
                properties:
                  flavor: {type: string, description: The flavor in which it reserves quota.}
                  slices: {type: array, items: {type: string}, description: The TpuSlices that it will get.}
                  victims:
                    type: array
                    description: The attempts that are being preempted for it.
                    items:
                      type: object
                      properties:
                        uid: {type: string, description: The UID of the preempted job.}
                        attempt: {type: integer, description: The number of its attempt.}
                        request: {type: integer, description: 'If it was only provisioning, the serial of its requests.'}
                        keepsSlices: {type: integer, description: 'If it only has to shrink, to how many slices.'}
                  method: {type: string, description: 'How it has asked for new slices: ProvisioningRequest or PlaceholderPods.'}
                  requestedSlices: {type: integer, description: How many it has asked for.}
              jobSetName: {type: string, description: The JobSet's name. It is the job's own whenever that fits.}
              attempt: {type: integer, description: 'The number of the latest JobSet, from 1.'}
              restarts: {type: integer, description: How many attempts ended by the job's own failure.}
              disruptions: {type: integer, description: How many attempts were cut short by anything else.}
              requestedStops:
                type: integer
                description: How many of those its own spec asked for, by suspend, restartRequest or maxRunSeconds.
              history:
                type: array
                description: The last 10 attempts, oldest first.
                items:
                  type: object
                  properties:
                    attempt: {type: integer, description: Its number.}
                    slices: {type: array, items: {type: string}, description: 'The TpuSlices that it ran on, or the Slices if each had several cubes.'}
                    cubes: {type: array, items: {type: string}, description: The TpuSlices that those Slices were formed from.}
                    startedAt: {type: string, format: date-time, description: When its JobSet was created.}
                    readyAt: {type: string, format: date-time, description: When every worker was ready.}
                    firstStepAt: {type: string, format: date-time, description: When it first reported a step.}
                    endedAt: {type: string, format: date-time, description: When it ended.}
                    cause:
                      type: string
                      description: >-
                        Why it ended. The job's own: Crashed, StartTimeout, Stalled. Others: SliceLost,
                        Maintenance, Evicted, Unplaced, Preempted, Resized, Suspended, Requested,
                        RunTimeExceeded, Completed.
                    message:
                      type: string
                      description: The first pod and host at fault, with the exit code and termination message.
              queuePosition: {type: integer, description: 'From 1, among the jobs of its queue that can run and wait for the same slices.'}
              estimatedStartTime:
                type: string
                format: date-time
                description: When it should start, where other jobs' time limits tell.
              progress:
                type: object
                x-kubernetes-map-type: atomic
                description: What the workers have reported.
                properties:
                  attempt: {type: integer, description: The attempt that reported the step.}
                  step: {type: integer, description: The highest step of that attempt.}
                  firstStepTime: {type: string, format: date-time, description: When that attempt first reported a step.}
                  stepTime: {type: string, format: date-time, description: When the step last rose.}
                  checkpoint: {type: string, description: 'The last committed checkpoint, handed on as SLICEGATE_RESUME_FROM.'}
                  checkpointAttempt: {type: integer, description: The attempt that reported it.}
                  checkpointStep: {type: integer, description: The step at which it was reported.}
                  checkpointTime: {type: string, format: date-time, description: When it was reported.}
                  rolledBack: {type: boolean, description: 'spec.rollback chose it, or none, for checkpointAttempt to start from.'}
              accounting:
                type: object
                x-kubernetes-map-type: atomic
                description: Where the time and money went.
                properties:
                  queuedSeconds: {type: number, description: Time spent waiting for admission.}
                  startingSeconds: {type: number, description: Time from admission until every worker was ready.}
                  runningSeconds: {type: number, description: Time with every worker ready.}
                  recoveringSeconds: {type: number, description: Time from the end of an attempt until the next was ready.}
                  rolledBackSeconds: {type: number, description: Running time that no reported checkpoint had saved.}
                  byFlavor:
                    type: array
                    description: Use and cost in each flavor.
                    items:
                      type: object
                      properties:
                        flavor: {type: string, description: The flavor.}
                        chipSeconds: {type: number, description: Chips times the seconds for which they were held.}
                        cost: {type: number, description: At the flavor's pricePerChipHour. Absent without one.}
                  earlierQueues:
                    type: array
                    description: The part of these figures that it used in queues which it has since left.
                    items:
                      type: object
                      properties:
                        queue: {type: string, description: The queue.}
                        chipSeconds: {type: number, description: In all flavors.}
                        unpricedChipSeconds: {type: number, description: Those in flavors without a price.}
                        cost: {type: number, description: Of the others.}
                        queuedSeconds: {type: number, description: As above.}
                        startingSeconds: {type: number, description: As above.}
                        runningSeconds: {type: number, description: As above.}
                        recoveringSeconds: {type: number, description: As above.}
                  availabilityPercent: {type: number, description: 'Running time as a share of starting, running and recovering.'}
                  goodputPercent:
                    type: number
                    description: The share that made progress which was kept. Only where steps are reported.
                  asOf: {type: string, format: date-time, description: The figures count up to this time.}
              record:
                type: object
                x-kubernetes-map-type: atomic
                description: The controller's own notes, from which it resumes. Do not edit them.
                properties:
                  stage: {type: string, description: 'Claimed, Started, Ending or Holding. Absent when it holds nothing.'}
                  since: {type: string, format: date-time, description: 'When it claimed, began holding, joined the queue or finished.'}
                  arrival: {type: string, description: 'Its first resource version, which orders jobs created in one second.'}
                  workers: {type: integer, description: The pods of the current attempt.}
                  companions: {type: integer, description: Those of them without chips.}
                  leaders: {type: integer, description: Those of them that alone decide success.}
                  jobSetUID: {type: string, description: 'The current attempt''s JobSet, or the one that a success keeps.'}
                  jobSetTime: {type: string, format: date-time, description: When that JobSet was first seen.}
                  readyTime: {type: string, format: date-time, description: When its workers were all ready.}
                  finished:
                    type: object
                    description: The pods of the current attempt that have finished, and so may be deleted.
                    properties:
                      pods: {type: integer, description: How many.}
                      deciders: {type: integer, description: Those of them that decide success.}
                      through: {type: string, format: date-time, description: When the last of them finished.}
                  ending:
                    type: object
                    description: Why the current attempt is ending, so far.
                    properties:
                      cause: {type: string, description: As in history.}
                      message: {type: string, description: As in history.}
                      since: {type: string, format: date-time, description: When it began to end.}
                      failureTime: {type: string, format: date-time, description: When the earliest failed container ended.}
                      fatal: {type: boolean, description: That container's exit code is fatal.}
                      shrinks: {type: boolean, description: It is preempted from only some of its slices.}
                      tries: {type: integer, description: How many such failures the workload's own policies allow; -1 for any number.}
                      pod: {type: string, description: The pod whose log is kept.}
                      slice: {type: string, description: 'Where it ran, or where pods were not placed.'}
                  unplaced:
                    type: object
                    description: What the scheduler has refused, or GKE has failed to form, since the job last ran.
                    properties:
                      slices: {type: array, items: {type: string}, description: The slices that it keeps away from.}
                      since: {type: string, format: date-time, description: When a pod was last refused.}
                      message: {type: string, description: The scheduler's words.}
                      formationFailed: {type: boolean, description: It was a formation that last failed.}
                      hasPreempted: {type: boolean, description: Others were stopped for its latest attempt.}
                      mayNotPreempt: {type: boolean, description: Nobody is stopped for it any more.}
                  check:
                    type: object
                    description: What the API server last said of the job's JobSet and pods.
                    properties:
                      generation: {type: integer, description: The generation that was checked.}
                      reason: {type: string, description: Absent if it accepts them.}
                      message: {type: string, description: The server's words.}
                  meter:
                    type: object
                    description: How time and chips have been running since accounting.asOf.
                    properties:
                      spentAs: {type: string, description: 'Queued, Starting, Running or Recovering.'}
                      flavor: {type: string, description: The flavor that is charged.}
                      chips: {type: integer, description: The chips that are charged.}
                      pricePerChipHour: {type: number, description: Their price.}
                      unbilledChipSeconds: {type: number, description: Use since the last usage record.}
                      unbilledCost: {type: number, description: Cost since the last usage record.}
                  queueRunLimits:
                    type: object
                    description: Those of its queue, when it was first admitted there.
                    properties:
                      defaultSeconds: {type: number, description: The queue's defaultRunSeconds.}
                      maxSeconds: {type: number, description: The queue's maxRunSeconds.}
                  periods:
                    type: object
                    description: The accounting, cut into periods for the usage history.
                    properties:
                      since: {type: string, format: date-time, description: When the present period began.}
                      queue: {type: string, description: Its queue.}
                      chipSeconds: {type: number, description: The use in all periods that have ended.}
                      cost: {type: number, description: Their cost.}
                      queuedSeconds: {type: number, description: Their time spent queued.}
                      startingSeconds: {type: number, description: Their time spent starting.}
                      runningSeconds: {type: number, description: Their time spent running.}
                      recoveringSeconds: {type: number, description: Their time spent recovering.}
                      unstored:
                        type: array
                        description: The periods that have ended, until the history has them.
                        items:
                          type: object
                          properties:
                            from: {type: string, format: date-time, description: Its start.}
                            until: {type: string, format: date-time, description: Its end.}
                            queue: {type: string, description: Its queue.}
                            flavor: {type: string, description: Its flavor.}
                            chipSeconds: {type: number, description: Its use.}
                            cost: {type: number, description: Its cost.}
                            newJobs: {type: integer, description: 1 in the job's first.}
                            queuedSeconds: {type: number, description: Its time spent queued.}
                            startingSeconds: {type: number, description: Its time spent starting.}
                            runningSeconds: {type: number, description: Its time spent running.}
                            recoveringSeconds: {type: number, description: Its time spent recovering.}
                  provisioning:
                    type: object
                    description: Its dealings with the autoscaler.
                    properties:
                      serial: {type: integer, description: How often it has asked. It is part of the requests' names.}
                      since: {type: string, format: date-time, description: When it first asked the present flavor.}
                      askedFor: {type: string, description: A digest of what the job and that flavor said then.}
                      keptFrom: {type: integer, description: Requests from this serial on brought slices that it holds.}
                      consumes: {type: string, description: The ProvisioningRequest that its workers consume.}
                      passedOver: {type: array, items: {type: string}, description: Flavors that it has tried in vain.}
                      retryTime: {type: string, format: date-time, description: When it may try those again.}
                      failures: {type: integer, description: How many tries in a row have failed.}
                      message: {type: string, description: How the last one did.}
                  checkpointDir:
                    type: object
                    description: The spec.checkpoint.dir of the latest attempt.
                    properties:
                      digest: {type: string, description: A digest of it.}
                      fromAttempt: {type: integer, description: 'The first attempt under it, if there was another before.'}
                  restartRequest: {type: string, description: The last spec.restartRequest that was acted on.}
                  budgetSpent: {type: integer, description: Own failures since the last fresh budget.}
                  admittedSeconds: {type: number, description: The time of ended attempts since the last fresh budget.}
                  shortAttempts: {type: integer, description: How many attempts in a row ended early.}
                  notBefore: {type: string, format: date-time, description: The end of a back-off.}
                  backfillUntil:
                    type: string
                    format: date-time
                    description: From then on, the job that its slices are saved up for may preempt it.
                  suspectSlice: {type: string, description: The slice on which it last crashed first.}
