{{/* Parts of the CEL expressions in admission-*.yaml. */}}

{{- define "slicegate.managedNamespaces" -}}
namespaceSelector:
  matchLabels: {slicegate.dev/managed: "true"}
{{- end }}

{{/* Whether the pod spec in this expression requests TPUs. */}}
{{- define "slicegate.wantsTpus" -}}
[{{ . }}.?containers.orValue([]), {{ . }}.?initContainers.orValue([])].exists(list, list.exists(c,
[c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0')))
{{- end }}

{{/* Whether the Job in `object` selects a slice with more chips than one of its pods can have. */}}
{{- define "slicegate.isMultiHost" -}}
[object.spec.template.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].orValue(
object.spec.template.spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].orValue(''))].exists(topology,
!(topology in ['', '1x1', '2x2', '1x1x1', '2x2x1']) && !(topology == '2x4' &&
object.spec.template.spec.containers.map(c,
quantity(string(c.?resources.?limits[?'google.com/tpu'].orValue('0'))).asInteger()).sum() == 8))
{{- end }}

{{/* Whether the caller may write the status of this (group, resource), as only its controller does. */}}
{{- define "slicegate.controls" -}}
['update', 'patch'].exists(verb, authorizer.group('{{ first . }}').resource('{{ last . }}')
.subresource('status').namespace(request.namespace).check(verb).allowed())
{{- end }}

{{/* The field manager keeps an administrator's own kubectl from counting as the controller. */}}
{{- define "slicegate.isUs" -}}
(request.?options.?fieldManager.orValue('') == 'slicegate' &&
{{ include "slicegate.controls" (list "slicegate.dev" "tpuslicejobs") }})
{{- end }}

{{- define "slicegate.binding" -}}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}AdmissionPolicyBinding
metadata:
  name: {{ .name }}
spec:
  policyName: {{ .name }}
  {{- if eq .kind "Validating" }}
  validationActions: [Deny]
  {{- end }}
{{- end }}

{{/* Starts the patch of each policy. Once its label has moved, an installed Kueue ignores the object. */}}
{{- define "slicegate.prepareMetadata" -}}
(has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {} }]) +
(has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
{{ include "slicegate.nameUser" . }} +
(object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ? [JSONPatch{op: 'move',
from: '/metadata/labels/kueue.x-k8s.io~1queue-name', path: '/metadata/labels/slicegate.dev~1kueue-queue'}] : [])
{{- end }}

{{/* Whether the pod or template in this expression names its slice of cubes only in GKE's annotation. */}}
{{- define "slicegate.lacksTopology" -}}
({{ . }}.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].hasValue() &&
{{ . }}.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-accelerator'].orValue('') == 'tpu7x' &&
!{{ . }}.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].hasValue())
{{- end }}

{{/* GKE refuses a TPU pod that selects no topology. Takes that expression, and one for its path. */}}
{{- define "slicegate.selectTopology" -}}
JSONPatch{op: 'add', path: {{ last . }} + '/spec/nodeSelector/cloud.google.com~1gke-tpu-topology',
value: {{ first . }}.metadata.annotations['cloud.google.com/gke-tpu-slice-topology']}
{{- end }}

{{/* Suspends an object that is created, or that its user resumes, as held by us. */}}
{{- define "slicegate.hold" -}}
(!object.spec.?suspend.orValue(false) && (oldObject == null || oldObject.spec.?suspend.orValue(false)) ?
[JSONPatch{op: 'add', path: '/spec/suspend', value: true},
JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1suspended', value: 'true'}] : [])
{{- end }}

{{/* For the usage history. What a controller makes has an owner, and keeps what its template says. */}}
{{- define "slicegate.nameUser" -}}
(request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
[JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}])
{{- end }}
