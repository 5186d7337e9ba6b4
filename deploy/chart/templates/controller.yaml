apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.controller.leaderElect }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "slicegate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "slicegate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: slicegate
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        {{- with .Values.runAsUser }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: {{ include "slicegate.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - "--listen=:{{ .Values.port }}"
        {{- range $name, $value := .Values.controller }}
        {{- if toString $value }}
        - {{ printf "--%s=%v" (kebabcase $name) $value | quote }}
        {{- end }}
        {{- end }}
        ports:
        - {name: http, containerPort: {{ .Values.port }}}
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
          {{- toYaml .Values.resources | nindent 10 }}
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
            {{- include "slicegate.selector" . | nindent 12 }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "slicegate.selector" . | nindent 4 }}
  ports:
  - {name: http, port: {{ .Values.port }}, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "slicegate.selector" . | nindent 6 }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# GKE admits pods of the system classes only where a quota allows for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "slicegate.metadata" . | nindent 2 }}
spec:
  hard: {pods: "{{ mul 2 (add1 .Values.replicas) }}"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
