{{- if .Values.defaultQueue.enabled }}
{{- $spec := deepCopy .Values.defaultQueue.spec }}
{{- $_ := set $spec "namespaceSelector" (default dict $spec.namespaceSelector) }}
{{- if include "slicegate.defaultQueueIsUnlimited" . }}
{{- $_ := set $spec "unlimited" true }}
{{- end }}
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata:
  name: default
  labels:
    {{- include "slicegate.labels" . | nindent 4 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
