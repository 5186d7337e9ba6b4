apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tpuslices.slicegate.dev
spec:
  group: slicegate.dev
  scope: Cluster
  names:
    kind: TpuSlice
    plural: tpuslices
    singular: tpuslice
    categories: [tpu]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: State, type: string, jsonPath: .status.state}
    - {name: Flavor, type: string, jsonPath: .status.flavor}
    - {name: Topology, type: string, jsonPath: .status.topology}
    - {name: Ready, type: integer, jsonPath: .status.readyHosts}
    - {name: Hosts, type: integer, jsonPath: .status.hosts}
    - {name: Holder, type: string, jsonPath: '.status.holders[0]'}
    - {name: Reason, type: string, jsonPath: .status.reason}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Accelerator, type: string, priority: 1, jsonPath: .status.accelerator}
    - {name: Zone, type: string, priority: 1, jsonPath: .status.zone}
    - {name: Until, type: string, priority: 1, jsonPath: .status.availableUntil}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          One slice of the fleet, created by the controller. It is named after its node pool, or after
          its node in a single-host pool. A pool from which slices are formed on demand is a cube.
        properties:
          spec:
            type: object
            default: {}
            description: The administrator's wishes. They outlive a rebuild of the pool.
            properties:
              hold:
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
                description: Hold admits no job onto the slice. HoldAndDrain also moves the one that runs on it.
              holdDetails:
                type: object
                description: Why and when spec.hold applies.
                x-kubernetes-validations:
                - rule: '!has(self.from) || !has(self.until) || self.from < self.until'
                  message: until must be after from
                properties:
                  reason: {type: string, maxLength: 200, description: Shown wherever the hold is.}
                  from: {type: string, format: date-time, description: When it begins. The slice is then emptied beforehand as for a maintenance.}
                  until: {type: string, format: date-time, description: When it ends by itself.}
          status:
            type: object
            description: What its hosts show, and who holds them.
            properties:
              state:
                type: string
                enum: [free, claimed, occupied, unhealthy, held, quarantined]
                description: Only a free slice is given out. An occupied one has a pod or a Slice that is not Slicegate's.
              reason: {type: string, description: Why it is in that state.}
              accelerator: {type: string, description: Its generation.}
              topology: {type: string, description: Its shape.}
              flavor: {type: string, description: Its flavor.}
              zone: {type: string, description: Its zone.}
              hosts: {type: integer, description: How many hosts its shape has.}
              readyHosts: {type: integer, description: How many are present and Ready.}
              holders: {type: array, items: {type: string}, description: 'The jobs that hold it, as namespace/name.'}
              block: {type: string, description: 'Of a cube: the block whose cubes it can be joined with.'}
              gkeSlices: {type: array, items: {type: string}, description: 'Of a cube: the Slices that it, or part of it, is in.'}
              degraded: {type: boolean, description: 'Of a cube: GKE calls it DEGRADED, so it is used last.'}
              availableUntil: {type: string, format: date-time, description: Its next known maintenance or expiry.}
              quarantinedUntil:
                type: string
                format: date-time
                description: The end of its quarantine. Labelling a host slicegate.dev/state=free lifts it sooner.
              recentLosses:
                type: array
                items: {type: string, format: date-time}
                description: When a job lost it within the last hour. Three losses quarantine it.
              suspectedBy:
                type: string
                description: The UID of a job that crashed here first and then ran well elsewhere. Two quarantine it.
