apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-controller
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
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
{{- if .Values.controller.readLogs }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicegate-controller
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicegate-controller}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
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
kind: RoleBinding
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicegate}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicegate
  namespace: kube-node-lease
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicegate
  namespace: kube-node-lease
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicegate}
subjects:
- {kind: ServiceAccount, name: slicegate, namespace: {{ quote .Release.Namespace }}}
