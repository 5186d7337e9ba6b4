# Rendered from deploy/chart by `make manifest`. These policies queue the TPU work of each namespace
# that has the label slicegate.dev/managed=true: docs/workloads.md.
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-jobsets
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {slicegate.dev/managed: "true"}
    resourceRules:
    - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobsets]}
  matchConditions:
  # An update is changed in the same way, so that the same file can be applied again.
  - name: new-with-tpus-or-managed
    expression: >-
      oldObject != null ? oldObject.metadata.?labels[?'slicegate.dev/managed'].hasValue() :
      object.?spec.?replicatedJobs.orValue([]).exists(r,
      [r.?template.?spec.?template.?spec.?containers.orValue([]), r.?template.?spec.?template.?spec.?initContainers.orValue([])].exists(list, list.exists(c,
      [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
      'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0'))))
  - name: not-ours
    expression: >-
      !(request.?options.?fieldManager.orValue('') == 'slicegate' &&
      ['update', 'patch'].exists(verb, authorizer.group('slicegate.dev').resource('tpuslicejobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {} }]) +
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
        (request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}]) +
        (object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ? [JSONPatch{op: 'move',
        from: '/metadata/labels/kueue.x-k8s.io~1queue-name', path: '/metadata/labels/slicegate.dev~1kueue-queue'}] : []) +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        (!object.spec.?suspend.orValue(false) && (oldObject == null || oldObject.spec.?suspend.orValue(false)) ?
        [JSONPatch{op: 'add', path: '/spec/suspend', value: true},
        JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1suspended', value: 'true'}] : [])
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
        (r.?template.?spec.?template.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].hasValue() &&
        r.?template.?spec.?template.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-accelerator'].orValue('') == 'tpu7x' &&
        !r.?template.?spec.?template.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].hasValue()),
        JSONPatch{op: 'add', path: '/spec/replicatedJobs/' + string(i) + '/template/spec/template' + '/spec/nodeSelector/cloud.google.com~1gke-tpu-topology',
        value: r.template.spec.template.metadata.annotations['cloud.google.com/gke-tpu-slice-topology']})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-jobs
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {slicegate.dev/managed: "true"}
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
  matchConditions:
  - name: of-no-jobset
    expression: "!object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'JobSet' && o.?controller.orValue(false))"
  - name: new-with-tpus-or-managed
    expression: >-
      oldObject != null ? oldObject.metadata.?labels[?'slicegate.dev/managed'].hasValue() :
      [object.spec.template.spec.?containers.orValue([]), object.spec.template.spec.?initContainers.orValue([])].exists(list, list.exists(c,
      [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
      'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0')))
  - name: not-ours
    expression: >-
      !(request.?options.?fieldManager.orValue('') == 'slicegate' &&
      ['update', 'patch'].exists(verb, authorizer.group('slicegate.dev').resource('tpuslicejobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
  variables:
  - name: isGang
    expression: >-
      oldObject != null ? oldObject.metadata.?annotations[?'slicegate.dev/backoff-limit'].hasValue() :
      [object.spec.template.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].orValue(
      object.spec.template.spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].orValue(''))].exists(topology,
      !(topology in ['', '1x1', '2x2', '1x1x1', '2x2x1']) && !(topology == '2x4' &&
      object.spec.template.spec.containers.map(c,
      quantity(string(c.?resources.?limits[?'google.com/tpu'].orValue('0'))).asInteger()).sum() == 8))
  mutations:
  # The controller applies the user's backoffLimit, to the Job's own failures only.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {} }]) +
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
        (request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}]) +
        (object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ? [JSONPatch{op: 'move',
        from: '/metadata/labels/kueue.x-k8s.io~1queue-name', path: '/metadata/labels/slicegate.dev~1kueue-queue'}] : []) +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        (oldObject == null &&
        (object.spec.template.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].hasValue() &&
        object.spec.template.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-accelerator'].orValue('') == 'tpu7x' &&
        !object.spec.template.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].hasValue()) ? [
        JSONPatch{op: 'add', path: '/spec/template' + '/spec/nodeSelector/cloud.google.com~1gke-tpu-topology',
        value: object.spec.template.metadata.annotations['cloud.google.com/gke-tpu-slice-topology']}] : []) +
        (!variables.isGang ? [] :
        (!object.spec.?suspend.orValue(false) && (oldObject == null || oldObject.spec.?suspend.orValue(false)) ?
        [JSONPatch{op: 'add', path: '/spec/suspend', value: true},
        JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1suspended', value: 'true'}] : []) +
        (object.spec.backoffLimit == 2147483647 && object.metadata.?annotations[?'slicegate.dev/backoff-limit'].hasValue() ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1backoff-limit', value: string(object.spec.backoffLimit)},
        JSONPatch{op: 'add', path: '/spec/backoffLimit', value: 2147483647}]))
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-groups
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {slicegate.dev/managed: "true"}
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
      [t.?spec.?containers.orValue([]), t.?spec.?initContainers.orValue([])].exists(list, list.exists(c,
      [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
      'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0'))))
  - name: not-ours
    expression: >-
      !(request.?options.?fieldManager.orValue('') == 'slicegate' &&
      ['update', 'patch'].exists(verb, authorizer.group('slicegate.dev').resource('tpuslicejobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
  mutations:
  # KubeRay fails any other RayJob that is suspended.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {} }]) +
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
        (request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}]) +
        (object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ? [JSONPatch{op: 'move',
        from: '/metadata/labels/kueue.x-k8s.io~1queue-name', path: '/metadata/labels/slicegate.dev~1kueue-queue'}] : []) +
        [JSONPatch{op: 'add', path: '/metadata/labels/slicegate.dev~1managed', value: 'true'}] +
        (request.kind.kind == 'RayJob' && object.spec.?shutdownAfterJobFinishes.orValue(false) &&
        size(object.spec.?clusterSelector.orValue({})) == 0 ?
        (!object.spec.?suspend.orValue(false) && (oldObject == null || oldObject.spec.?suspend.orValue(false)) ?
        [JSONPatch{op: 'add', path: '/spec/suspend', value: true},
        JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1suspended', value: 'true'}] : []) : [])
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: slicegate-pods
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {slicegate.dev/managed: "true"}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
  # The validating policy checks who may create these.
  - name: neither-ours-nor-placed
    expression: "!object.metadata.?labels[?'slicegate.dev/job-uid'].hasValue() && object.spec.?nodeName.orValue('') == ''"
  - name: with-tpus-or-of-a-gang
    expression: >-
      object.metadata.?annotations[?'slicegate.dev/gang'].hasValue() ||
      [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list, list.exists(c,
      [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
      'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0')))
  mutations:
  # JobSet's webhook would refuse a slice's other pods until its first is bound; the annotation turns that off.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        (has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {} }]) +
        (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {} }]) +
        (request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}]) +
        (object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ? [JSONPatch{op: 'move',
        from: '/metadata/labels/kueue.x-k8s.io~1queue-name', path: '/metadata/labels/slicegate.dev~1kueue-queue'}] : []) +
        (object.metadata.?annotations[?'slicegate.dev/gang'].hasValue() &&
        [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list, list.exists(c,
        [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
        'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0'))) ?
        [JSONPatch{op: 'add', path: '/metadata/annotations/alpha.jobset.sigs.k8s.io~1node-selector', value: 'true'}] : []) +
        (
        (object.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].hasValue() &&
        object.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-accelerator'].orValue('') == 'tpu7x' &&
        !object.?spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].hasValue()) ? [
        JSONPatch{op: 'add', path: '' + '/spec/nodeSelector/cloud.google.com~1gke-tpu-topology',
        value: object.metadata.annotations['cloud.google.com/gke-tpu-slice-topology']}] : []) +
        (has(object.spec.schedulingGates) ? [] : [JSONPatch{op: 'add', path: '/spec/schedulingGates', value: []}]) +
        (object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'slicegate.dev/admission') ? [] :
        [JSONPatch{op: 'add', path: '/spec/schedulingGates/-', value: {'name': 'slicegate.dev/admission'} }])
---
apiVersion: admissionregistration.k8s.io/v1beta1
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
        (request.operation != 'CREATE' || has(object.metadata.ownerReferences) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations/slicegate.dev~1user', value: request.userInfo.username}])
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: slicegate-jobsets
spec:
  policyName: slicegate-jobsets
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: slicegate-jobs
spec:
  policyName: slicegate-jobs
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: slicegate-groups
spec:
  policyName: slicegate-groups
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: slicegate-pods
spec:
  policyName: slicegate-pods
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: slicegate-users
spec:
  policyName: slicegate-users
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slicegate-workloads
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {slicegate.dev/managed: "true"}
    resourceRules:
    - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [jobsets]}
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  matchConditions:
  - name: not-ours
    expression: >-
      !(request.?options.?fieldManager.orValue('') == 'slicegate' &&
      ['update', 'patch'].exists(verb, authorizer.group('slicegate.dev').resource('tpuslicejobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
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
      [t.?spec.?containers.orValue([]), t.?spec.?initContainers.orValue([])].exists(list, list.exists(c,
      [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].exists(amounts,
      'google.com/tpu' in amounts && string(amounts['google.com/tpu']) != '0'))))
  - name: byItsController
    expression: >-
      variables.kind != 'JobSet' && size(variables.controllers[0]) > 0 && (variables.kind == 'Pod' ?
      ['update', 'patch'].exists(verb, authorizer.group('batch').resource('jobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()) :
      ['update', 'patch'].exists(verb, authorizer.group('jobset.x-k8s.io').resource('jobsets')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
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
      ![object.spec.template.?metadata.?annotations[?'cloud.google.com/gke-tpu-slice-topology'].orValue(
      object.spec.template.spec.?nodeSelector[?'cloud.google.com/gke-tpu-topology'].orValue(''))].exists(topology,
      !(topology in ['', '1x1', '2x2', '1x1x1', '2x2x1']) && !(topology == '2x4' &&
      object.spec.template.spec.containers.map(c,
      quantity(string(c.?resources.?limits[?'google.com/tpu'].orValue('0'))).asInteger()).sum() == 8))))
    reason: Forbidden
    message: >-
      this namespace is queued by Slicegate, and the cluster has no MutatingAdmissionPolicy to hold TPU work
      for it; submit it with: kubectl tpu prepare -f FILE | kubectl apply -f -
---
apiVersion: admissionregistration.k8s.io/v1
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
      !(request.?options.?fieldManager.orValue('') == 'slicegate' &&
      ['update', 'patch'].exists(verb, authorizer.group('slicegate.dev').resource('tpuslicejobs')
      .subresource('status').namespace(request.namespace).check(verb).allowed()))
  validations:
  - expression: >-
      oldObject != null && [dyn(object.spec), dyn(oldObject.spec)].all(spec, spec.all(key,
      key in ['suspend', 'restartRequest'] ||
      (key in dyn(object.spec) && key in dyn(oldObject.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key])))
    reason: Forbidden
    message: >-
      Slicegate makes a job with spec.workload from that workload, and only suspend and restartRequest can be
      set on it; edit the workload instead
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicegate-workloads
spec:
  policyName: slicegate-workloads
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicegate-gangs
spec:
  policyName: slicegate-gangs
  validationActions: [Deny]
