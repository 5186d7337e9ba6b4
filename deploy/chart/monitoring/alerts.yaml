# docs/monitoring.md says what to do about each. Gauges pass through max(), since two replicas may
# report them around a change of leader.
groups:
- name: slicegate
  interval: 1m
  rules:
  - alert: SlicegateHasNoLeader
    expr: absent(slicegate_leader * slicegate_ready == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Slicegate is leading and ready, so no job starts or recovers.

  - alert: SlicegateRequestsFail
    expr: |
      sum(rate(slicegate_api_requests_total{code=~"0|401|429|5.."}[10m]))
        / sum(rate(slicegate_api_requests_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of Slicegate's requests to the API server fail."

  - alert: SlicegateStepsAreSlow
    expr: histogram_quantile(0.9, sum by (le) (rate(slicegate_step_seconds_bucket[10m]))) > 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Slicegate takes over a second to act on its news.

  - alert: SlicegateSlicesAreOut
    expr: max by (flavor, topology, state) (slicegate_slices{state=~"unhealthy|quarantined"}) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.flavor }} has had {{ $labels.state }} {{ $labels.topology }} slices for an hour."

  - alert: SlicegateJobsCannotStart
    expr: |
      max by (queue, reason) (slicegate_waiting_jobs{
        reason=~"QueueNotFound|NamespaceNotAllowed|ExceedsQuota|NoMatchingSlices"}) > 0
    for: 1h
    labels: {severity: info}
    annotations:
      summary: "Jobs of queue {{ $labels.queue }} wait for someone to act: {{ $labels.reason }}."

  - alert: SlicegateJobsAreDisrupted
    expr: sum by (queue) (increase(slicegate_attempts_ended_total{cause=~"SliceLost|Evicted|Unplaced"}[1h])) > 10
    labels: {severity: warning}
    annotations:
      summary: The cluster ended more than 10 attempts of queue {{ $labels.queue }} within an hour.

  - alert: SlicegateChipsAreIdle
    expr: |
      sum by (queue) (rate(slicegate_chip_seconds_total{phase!="Running"}[1h]))
        / sum by (queue) (rate(slicegate_chip_seconds_total[1h])) > 0.25
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "Queue {{ $labels.queue }} spends {{ $value | humanizePercentage }} of its chip time starting and recovering."
