{{- $monitoring := .Values.monitoring }}
{{- $metadata := include "slicegate.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels $monitoring.labels }}
{{- $rules := .Files.Get "monitoring/alerts.yaml" }}
{{- if eq $monitoring.collector "google" }}
apiVersion: monitoring.googleapis.com/v1
kind: PodMonitoring
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "slicegate.selector" . | nindent 6 }}
  endpoints:
  - {port: http, interval: {{ $monitoring.interval }}}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.googleapis.com/v1
kind: Rules
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- $rules | nindent 2 }}
{{- end }}
{{- else if eq $monitoring.collector "operator" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "slicegate.selector" . | nindent 6 }}
  endpoints:
  # With honorLabels, `namespace` stays the job's own.
  - {port: http, interval: {{ $monitoring.interval }}, honorLabels: true}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- $rules | nindent 2 }}
{{- end }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  slicegate.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
