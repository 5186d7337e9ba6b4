{{/* Names are fixed. Workers report to the Service "slicegate", and a second release, which would
manage the same slices, is refused because the first one owns the cluster roles. */}}

{{- define "slicegate.selector" -}}
app.kubernetes.io/name: slicegate
{{- end }}

{{- define "slicegate.labels" -}}
{{ include "slicegate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "slicegate.metadata" -}}
name: slicegate
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "slicegate.labels" . | nindent 2 }}
{{- end }}

{{- define "slicegate.image" -}}
{{- $image := .Values.image }}
{{- if $image.digest }}
{{- printf "%s@%s" $image.repository $image.digest }}
{{- else }}
{{- printf "%s:%s" $image.repository (default .Chart.AppVersion $image.tag) }}
{{- end }}
{{- end }}

{{- define "slicegate.defaultQueueIsUnlimited" -}}
{{- $spec := .Values.defaultQueue.spec }}
{{- if or $spec.unlimited (not (or (hasKey $spec "quotas") (hasKey $spec "cohortName") (hasKey $spec "unlimited"))) }}true{{ end }}
{{- end }}
