# Kubernetes passes what `view` may do on to `edit`, and what `edit` may do on to `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicegate-job-viewer
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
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
    {{- include "slicegate.labels" . | nindent 4 }}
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
    {{- include "slicegate.labels" . | nindent 4 }}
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
    {{- include "slicegate.labels" . | nindent 4 }}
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
    {{- include "slicegate.labels" . | nindent 4 }}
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
{{- range $group, $resources := dict
  "" "nodes, pods, services, namespaces, podtemplates, resourcequotas"
  "accelerator.gke.io" "slices"
  "apiextensions.k8s.io" "customresourcedefinitions"
  "apps" "statefulsets, replicasets"
  "autoscaling.x-k8s.io" "provisioningrequests"
  "batch" "jobs"
  "coordination.k8s.io" "leases"
  "jobset.x-k8s.io" "jobsets"
  "leaderworkerset.x-k8s.io" "leaderworkersets"
  "policy" "poddisruptionbudgets"
  "ray.io" "rayclusters, rayjobs"
  "scheduling.k8s.io" "priorityclasses" }}
- apiGroups: [{{ quote $group }}]
  resources: [{{ $resources }}]
  verbs: [get, list, watch]
{{- end }}
{{- range $role, $subjects := dict "slicegate-fleet-viewer" .Values.rbac.fleetViewers "slicegate-admin" .Values.rbac.admins }}
{{- if $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels:
    {{- include "slicegate.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
{{ toYaml $subjects }}
{{- end }}
{{- end }}
