# Rendered from deploy/chart by `make manifest`. Set the image, then:
#   kubectl apply -f crds/ -f deploy/slicegate.yaml
# The CRDs stay apart, so that `kubectl delete -f` on this file deletes nobody's jobs.
apiVersion: v1
kind: Namespace
metadata:
  name: slicegate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: slicegate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-controller
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpuslicejobs]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [slicegate.dev]
  resources: [tpuqueues, tpucohorts, tpuflavors]
  verbs: [list, watch]
- apiGroups: [slicegate.dev]
  resources: [tpuslices]
  verbs: [list, watch, create, delete]
- apiGroups: [slicegate.dev]
  resources: [tpuslicejobs/status]
  verbs: [update, patch]
- apiGroups: [slicegate.dev]
  resources: [tpuqueues/status, tpucohorts/status, tpuflavors/status, tpuslices/status]
  verbs: [update]
- apiGroups: [slicegate.dev]
  resources: [tpuclusterusages]
  verbs: [list, create, update, delete]
- apiGroups: [slicegate.dev]
  resources: [tpuusages]
  verbs: [create, patch, delete]
- apiGroups: [slicegate.dev]
  resources: [tpuquotas]
  verbs: [list, create, patch, delete]
- apiGroups: [slicegate.dev]
  resources: [tpujoblogs]
  verbs: [create, patch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [patch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [ray.io]
  resources: [rayclusters]
  verbs: [list, watch]
- apiGroups: [ray.io]
  resources: [rayjobs]
  verbs: [list, watch, patch]
- apiGroups: [apps]
  resources: [statefulsets, replicasets]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [services, namespaces]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [accelerator.gke.io]
  resources: [slices]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list, watch, create, delete]
---
# Kubernetes passes what `view` may do on to `edit`, and what `edit` may do on to `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-job-viewer
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpuslicejobs, tpuslicejobs/status, tpuusages, tpuclusterusages, tpuquotas]
  verbs: [get, list, watch]
---
# `view` may read the logs of pods too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-log-viewer
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpujoblogs]
  verbs: [get, list, watch]
---
# A job's status says which slices it holds, so only the controller may write it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-job-editor
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpuslicejobs]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# These kinds have no namespace, so only a ClusterRoleBinding grants them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-fleet-viewer
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpuqueues, tpucohorts, tpuflavors, tpuslices]
  verbs: [get, list, watch]
---
# For platform administrators. It cannot create or edit jobs, which would run code in any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-admin
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [slicegate.dev]
  resources: [tpuqueues, tpucohorts, tpuflavors]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [slicegate.dev]
  resources: [tpuslices]
  verbs: [get, list, watch, update, patch]
- apiGroups: [slicegate.dev]
  resources: [tpuslicejobs]
  verbs: [get, list, watch, delete]
- apiGroups: [slicegate.dev]
  resources: [tpuusages, tpuclusterusages, tpuquotas]
  verbs: [get, list, watch]
# What `kubectl tpu plan` and `doctor` read.
- apiGroups: [""]
  resources: [nodes, pods, services, namespaces, podtemplates, resourcequotas]
  verbs: [get, list, watch]
- apiGroups: ["accelerator.gke.io"]
  resources: [slices]
  verbs: [get, list, watch]
- apiGroups: ["apiextensions.k8s.io"]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: ["apps"]
  resources: [statefulsets, replicasets]
  verbs: [get, list, watch]
- apiGroups: ["autoscaling.x-k8s.io"]
  resources: [provisioningrequests]
  verbs: [get, list, watch]
- apiGroups: ["batch"]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: ["coordination.k8s.io"]
  resources: [leases]
  verbs: [get, list, watch]
- apiGroups: ["jobset.x-k8s.io"]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: ["leaderworkerset.x-k8s.io"]
  resources: [leaderworkersets]
  verbs: [get, list, watch]
- apiGroups: ["policy"]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch]
- apiGroups: ["ray.io"]
  resources: [rayclusters, rayjobs]
  verbs: [get, list, watch]
- apiGroups: ["scheduling.k8s.io"]
  resources: [priorityclasses]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicegate-controller
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicegate-controller}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: "slicegate-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [slicegate]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [slicegate-progress-key]
  verbs: [get]
# RBAC cannot narrow creation to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicegate
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicegate}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: "slicegate-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicegate
  namespace: kube-node-lease
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicegate}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: "slicegate-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: slicegate
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slicegate
  namespace: "slicegate-system"
  labels:
    app.kubernetes.io/name: slicegate
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: slicegate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: slicegate
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: slicegate
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: "slicegate:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - "--listen=:8080"
        - "--fair-sharing=false"
        - "--fence-timeout=2m"
        - "--formation-timeout=3m"
        - "--host-grace=30s"
        - "--leader-elect=true"
        - "--maintenance-lead=10m"
        - "--read-logs=false"
        - "--stuck-timeout=1m"
        - "--tpu-env=auto"
        - "--usage-half-life=0s"
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: slicegate
