{{- if and (not .Values.controller.leaderElect) (gt (int .Values.replicas) 1) }}
{{- fail "with controller.leaderElect=false every replica would lead: set replicas=1" }}
{{- end }}

{{- /* Under an older schema the server would silently drop parts of a job's status. */}}
{{- if .Values.checkCRDs }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $ours := $.Files.Get $path | fromYaml }}
{{- $theirs := lookup $ours.apiVersion $ours.kind "" $ours.metadata.name }}
{{- if and $theirs (ne (toJson $theirs.spec.versions) (toJson $ours.spec.versions)) }}
{{- fail (printf "the cluster's CRD %s is not this version's; first run: kubectl apply --server-side --force-conflicts -f crds/" $ours.metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
