image:
  # No image is published: docs/install.md shows how to build and push one.
  repository: slicegate
  # Empty: the chart's appVersion. A digest, sha256:..., wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One leads. Another stands by, and takes progress reports too.
replicas: 2

# Of the pods and the Service: probes, metrics and progress reports.
port: 8080

# Each is the flag of that name in docs/controller.md. An empty text leaves the flag out.
controller:
  progressUrl: ""
  leaderElect: true
  nodeSelector: ""
  hostGrace: 30s
  fenceTimeout: 2m
  stuckTimeout: 1m
  maintenanceLead: 10m
  formationTimeout: 3m
  fairSharing: false
  usageHalfLife: 0s
  # Also grants the right to read every pod's log: docs/progress.md.
  readLogs: false
  tpuEnv: auto
  placeholderImage: ""

# Where and how the controller's own pods run.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
# Null where the platform assigns users itself.
runAsUser: 65532

# The TpuQueue of jobs that name none. Unless `spec` says otherwise, it has no limit and serves every
# namespace.
defaultQueue:
  enabled: false
  spec: {}

# The admission policies that queue all TPU workloads of each namespace with the label
# slicegate.dev/managed=true: docs/workloads.md.
workloads:
  enabled: false

# Subjects to bind in the whole cluster, such as {kind: Group, name: ml@example.com}.
rbac:
  fleetViewers: []
  admins: []

monitoring:
  # Who scrapes: none, google (Managed Service for Prometheus) or operator (the Prometheus Operator).
  collector: none
  interval: 30s
  # Give the collector the alert rules too.
  alerts: true
  # For the collector's objects, if it selects them by label.
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false

# Helm installs CRDs but never upgrades them, so refuse to go on while the cluster has other ones.
checkCRDs: true
