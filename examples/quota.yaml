# The least that an administrator sets up: one queue for every namespace, with limits in chips.
# Jobs that name no queue use this one. A flavor is a generation, with -spot or -flex for such
# capacity, and they are tried in this order. examples/demo/teams.yaml has a queue for each team.
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata: {name: default}
spec:
  namespaceSelector: {}
  quotas:
  - {flavor: v5e, nominalQuota: 64}
  - {flavor: v5e-spot, nominalQuota: 256}
  - {flavor: v6e, nominalQuota: 64}
  - {flavor: tpu7x, nominalQuota: 64}
  preemption: {withinQueue: LowerPriority}
