{{- /* Lets no TPU pod in a managed namespace pass the queue: docs/workloads.md. */}}
{{- if .Values.workloads.enabled }}
{{- $api := "admissionregistration.k8s.io/v1" }}
apiVersion: {{ $api }}
kind: ValidatingAdmissionPolicy
metadata:
  name: slicegate-workloads
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "slicegate.managedNamespaces" . | nindent 4 }}
    resourceRules:
    - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobsets]}
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  matchConditions:
  - name: not-ours
    expression: >-
      !{{ include "slicegate.isUs" . | indent 6 | trim }}
  variables:
  - {name: kind, expression: request.kind.kind}
  - {name: isNew, expression: oldObject == null}
  # Each of these is a list: for the object, and in an update then for the old one.
  - {name: versions, expression: "variables.isNew ? [dyn(object)] : [dyn(object), dyn(oldObject)]"}
  - name: templates
    expression: >-
      variables.versions.map(o, variables.kind == 'Pod' ? [o] : variables.kind == 'Job' ? [o.spec.template] :
      o.?spec.?replicatedJobs.orValue([]).map(r, r.?template.?spec.?template.orValue({})))
  - name: ofAnAttempt
    expression: >-
      variables.templates.map(list, list.exists(t, t.?metadata.?labels[?'slicegate.dev/job-uid'].hasValue()))
  - name: gated
    expression: >-
      variables.versions.map(o, o.?spec.?schedulingGates.orValue([]).exists(g, g.name == 'slicegate.dev/admission'))
  - name: controllers
    expression: >-
      variables.versions.map(o, o.metadata.?ownerReferences.orValue([]).filter(r, r.?controller.orValue(false) &&
      r.kind == (variables.kind == 'Pod' ? 'Job' : 'JobSet')).map(r, r.uid))
  - name: wantsTpus
    expression: >-
      variables.templates[0].exists(t,
      {{- include "slicegate.wantsTpus" "t.?spec" | nindent 6 }})
  - name: byItsController
    expression: >-
      variables.kind != 'JobSet' && size(variables.controllers[0]) > 0 && (variables.kind == 'Pod' ?
      {{- include "slicegate.controls" (list "batch" "jobs") | nindent 6 }} :
      {{- include "slicegate.controls" (list "jobset.x-k8s.io" "jobsets") | nindent 6 }})
  - name: needsHolding
    expression: variables.isNew && variables.wantsTpus && !variables.ofAnAttempt[0]
  validations:
  - expression: "!(variables.isNew && variables.wantsTpus && variables.templates[0].exists(t, t.?spec.?nodeName.orValue('') != ''))"
    reason: Forbidden
    message: in this namespace Slicegate chooses the hosts of TPU pods, so leave nodeName out
  - expression: variables.isNew || !variables.gated[1] || variables.gated[0]
    reason: Forbidden
    message: only Slicegate lifts the scheduling gate slicegate.dev/admission; 'kubectl describe' says why the pod waits
  - expression: >-
      variables.isNew ?
      !(variables.ofAnAttempt[0] || object.metadata.?labels[?'slicegate.dev/job-uid'].hasValue()) || variables.byItsController :
      variables.ofAnAttempt[0] == variables.ofAnAttempt[1] &&
      ['job', 'job-uid', 'attempt', 'leader', 'managed'].all(key,
      object.metadata.?labels[?'slicegate.dev/' + key] == oldObject.metadata.?labels[?'slicegate.dev/' + key])
    reason: Forbidden
    message: the labels job, job-uid, attempt, leader and managed under slicegate.dev/ are Slicegate's to set
  - expression: >-
      variables.isNew || variables.kind == 'Pod' || !variables.ofAnAttempt[1] ||
      variables.templates[0] == variables.templates[1] || variables.byItsController
    reason: Forbidden
    message: these pod templates are a TpuSliceJob's; edit that instead
  # A pod of a Job that is older than the namespace's label is let through.
  - expression: >-
      !variables.wantsTpus || size(variables.controllers[0]) == 0 ||
      (variables.isNew ? variables.byItsController : variables.controllers[0] == variables.controllers[1])
    reason: Forbidden
    message: only a Job's controller makes TPU pods for it, and only a JobSet's makes TPU Jobs for it
  # The controller's view of the namespace may be out of date.
  - expression: request.?options.?fieldManager.orValue('') != 'slicegate-handback'
    reason: Forbidden
    message: the namespace is still managed
  # The rest passes by itself where the mutating policies are in force.
  - expression: "!(variables.needsHolding && variables.kind == 'Pod') || variables.gated[0]"
    reason: Forbidden
    message: >-
      this namespace is queued by Slicegate, so TPU pods need the scheduling gate slicegate.dev/admission, which
      'kubectl tpu prepare -f FILE' adds
  - expression: >-
      !variables.needsHolding || variables.kind == 'Pod' || variables.byItsController ||
      (object.metadata.?labels[?'slicegate.dev/managed'].hasValue() && (variables.kind == 'JobSet' ?
      object.spec.?failurePolicy.?rules[?0].?action.orValue('') == 'RestartJobSetAndIgnoreMaxRestarts' &&
      object.spec.failurePolicy.rules[0].?name.orValue('') == 'slicegate' &&
      variables.templates[0].all(t, t.?metadata.?annotations[?'slicegate.dev/gang'].hasValue()) :
      object.metadata.?annotations[?'slicegate.dev/backoff-limit'].hasValue() ||
      !{{ include "slicegate.isMultiHost" . | indent 6 | trim }}))
    reason: Forbidden
    message: >-
      this namespace is queued by Slicegate, and the cluster has no MutatingAdmissionPolicy to hold TPU work
      for it; submit it with: kubectl tpu prepare -f FILE | kubectl apply -f -
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Validating" "name" "slicegate-workloads") }}
---
apiVersion: {{ $api }}
kind: ValidatingAdmissionPolicy
metadata:
  name: slicegate-gangs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [slicegate.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [tpuslicejobs]}
  matchConditions:
  - {name: of-a-workload, expression: "object.?spec.?workload.hasValue()"}
  - name: not-ours
    expression: >-
      !{{ include "slicegate.isUs" . | indent 6 | trim }}
  validations:
  - expression: >-
      oldObject != null && [dyn(object.spec), dyn(oldObject.spec)].all(spec, spec.all(key,
      key in ['suspend', 'restartRequest'] ||
      (key in dyn(object.spec) && key in dyn(oldObject.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key])))
    reason: Forbidden
    message: >-
      Slicegate makes a job with spec.workload from that workload, and only suspend and restartRequest can be
      set on it; edit the workload instead
{{ include "slicegate.binding" (dict "apiVersion" $api "kind" "Validating" "name" "slicegate-gangs") }}
{{- end }}
