{{- /* Holds TPU work in managed namespaces for the controller: docs/workloads.md. */}}
{{- $api := "" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $api = printf "admissionregistration.k8s.io/%s" . }}
{{- end }}
{{- end }}
{{- if and .Values.workloads.enabled $api }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-jobsets
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    {{- include "slicegate.managedNamespaces" . | nindent 4 }}
    resourceRules:
    - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobsets]}
  matchConditions:
  # An update is changed in the same way, so that the same file can be applied again.
  - name: new-with-tpus-or-managed
    expression: >-
      oldObject != null ? oldObject.metadata.?labels[?'slicegate.dev/managed'].hasValue() :
      object.?spec.?replicatedJobs.orValue([]).exists(r,
      {{- include "slicegate.wantsTpus" "r.?template.?spec.?template.?spec" | nindent 6 }})
  - name: not-ours
    expression: >-
      !{{ include "slicegate.isUs" . | indent 6 | trim }}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        {{- include "slicegate.prepareMetadata" . | nindent 8 }} +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        {{- include "slicegate.hold" . | nindent 8 }}
  # A failed JobSet is final, so none may fail before the controller has found out whose fault it was.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        object.spec.?failurePolicy.?rules[?0].?name.orValue('') == 'slicegate' ? [] :
        (has(object.spec.failurePolicy) ? [] : [JSONPatch{op: 'add', path: '/spec/failurePolicy', value: {} }]) +
        (object.spec.?failurePolicy.?rules.hasValue() ? [] :
        [JSONPatch{op: 'add', path: '/spec/failurePolicy/rules', value: []}]) +
        [JSONPatch{op: 'add', path: '/spec/failurePolicy/rules/0',
        value: {'name': 'slicegate', 'action': 'RestartJobSetAndIgnoreMaxRestarts'} }]
  # Its pods without TPUs start and stop with the others, so they get the gate too.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        object.spec.replicatedJobs.transformList(i, r, r.?template.?spec.?template.hasValue(),
        !has(r.template.spec.template.metadata) ?
        JSONPatch{op: 'add', path: '/spec/replicatedJobs/' + string(i) + '/template/spec/template/metadata',
        value: {'annotations': {'slicegate.dev/gang': 'true'} } } :
        !r.template.spec.template.metadata.?annotations.hasValue() ?
        JSONPatch{op: 'add', path: '/spec/replicatedJobs/' + string(i) + '/template/spec/template/metadata/annotations',
        value: {'slicegate.dev/gang': 'true'} } :
        JSONPatch{op: 'add', value: 'true',
        path: '/spec/replicatedJobs/' + string(i) + '/template/spec/template/metadata/annotations/slicegate.dev~1gang'}) +
        object.spec.replicatedJobs.transformList(i, r,
        {{- include "slicegate.lacksTopology" "r.?template.?spec.?template" | nindent 8 }},
        {{- include "slicegate.selectTopology" (list "r.template.spec.template" "'/spec/replicatedJobs/' + string(i) + '/template/spec/template'") | nindent 8 }})
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Mutating" "name" "slicegate-jobsets") }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-jobs
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    {{- include "slicegate.managedNamespaces" . | nindent 4 }}
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
  matchConditions:
  - name: of-no-jobset
    expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'JobSet' && o.?controller.orValue(false))"
  - name: new-with-tpus-or-managed
    expression: >-
      oldObject != null ? oldObject.metadata.?labels[?'slicegate.dev/managed'].hasValue() :
      {{- include "slicegate.wantsTpus" "object.spec.template.spec" | nindent 6 }}
  - name: not-ours
    expression: >-
      !{{ include "slicegate.isUs" . | indent 6 | trim }}
  variables:
  - name: isGang
    expression: >-
      oldObject != null ? oldObject.metadata.?annotations[?'slicegate.dev/backoff-limit'].hasValue() :
      {{- include "slicegate.isMultiHost" . | nindent 6 }}
  mutations:
  # The controller applies the user's backoffLimit, to the Job's own failures only.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        {{- include "slicegate.prepareMetadata" . | nindent 8 }} +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        (oldObject == null &&
        {{- include "slicegate.lacksTopology" "object.spec.template" | nindent 8 }} ? [
        {{- include "slicegate.selectTopology" (list "object.spec.template" "'/spec/template'") | nindent 8 }}] : []) +
        (!variables.isGang ? [] :
        {{- include "slicegate.hold" . | nindent 8 }} +
        (object.spec.backoffLimit == 2147483647 && object.metadata.?annotations[?'slicegate.dev/backoff-limit'].hasValue() ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1backoff-limit', value: string(object.spec.backoffLimit)},
        JSONPatch{op: 'add', path: '/spec/backoffLimit', value: 2147483647}]))
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Mutating" "name" "slicegate-jobs") }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-groups
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    {{- include "slicegate.managedNamespaces" . | nindent 4 }}
    resourceRules:
    - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leaderworkersets]}
    - {apiGroups: [ray.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [rayclusters, rayjobs]}
  matchConditions:
  - name: new-with-tpus-or-managed
    expression: >-
      oldObject != null ? oldObject.metadata.?labels[?'slicegate.dev/managed'].hasValue() :
      (request.kind.kind == 'LeaderWorkerSet' ? [object.?spec.?leaderWorkerTemplate.?workerTemplate.orValue({})] :
      (request.kind.kind == 'RayJob' ? object.?spec.?rayClusterSpec : object.?spec).?workerGroupSpecs.orValue([])
      .map(g, g.?template.orValue({}))).exists(t,
      {{- include "slicegate.wantsTpus" "t.?spec" | nindent 6 }})
  - name: not-ours
    expression: >-
      !{{ include "slicegate.isUs" . | indent 6 | trim }}
  mutations:
  # KubeRay fails any other RayJob that is suspended.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        {{- include "slicegate.prepareMetadata" . | nindent 8 }} +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        (request.kind.kind == 'RayJob' && object.spec.?shutdownAfterJobFinishes.orValue(false) &&
        size(object.spec.?clusterSelector.orValue({})) == 0 ?
        {{- include "slicegate.hold" . | nindent 8 }} : [])
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Mutating" "name" "slicegate-groups") }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-pods
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    {{- include "slicegate.managedNamespaces" . | nindent 4 }}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
  # The validating policy checks who may create these.
  - name: neither-ours-nor-placed
    expression: "!object.metadata.?labels[?'slicegate.dev/job-uid'].hasValue() && object.spec.?nodeName.orValue('') == ''"
  - name: with-tpus-or-of-a-gang
    expression: >-
      object.metadata.?annotations[?'slicegate.dev/gang'].hasValue() ||
      {{- include "slicegate.wantsTpus" "object.spec" | nindent 6 }}
  mutations:
  # JobSet's webhook would refuse a slice's other pods until its first is bound; the annotation turns that off.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        {{- include "slicegate.prepareMetadata" . | nindent 8 }} +
        (object.metadata.?annotations[?'slicegate.dev/gang'].hasValue() &&
        {{- include "slicegate.wantsTpus" "object.spec" | nindent 8 }} ?
        [JSONPatch{op: 'add', path: '/metadata/annotations/alpha.jobset.sigs.k8s.io~1node-selector', value: 'true'}] : []) +
        ({{- include "slicegate.lacksTopology" "object" | nindent 8 }} ? [
        {{- include "slicegate.selectTopology" (list "object" "''") | nindent 8 }}] : []) +
        (has(object.spec.schedulingGates) ? [] : [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: []}]) +
        (object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'slicegate.dev/admission') ? [] :
        [JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'slicegate.dev/admission'} }])
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Mutating" "name" "slicegate-pods") }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-users
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - {apiGroups: [slicegate.dev], apiVersions: ["*"], operations: [CREATE], resources: [tpuslicejobs]}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
        {{- include "slicegate.nameUser" . | nindent 8 }}
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Mutating" "name" "slicegate-users") }}
{{- end }}
