# For `promtool test rules`. Each alert has a case that fires, and a near one that does not.
rule_files: [chart/monitoring/alerts.yaml]
tests:
- name: the leader loses its view, recovers, and then every replica vanishes
  interval: 1m
  input_series:
  - {series: 'slicegate_leader{pod="a"}', values: 1x29 stale}
  - {series: 'slicegate_ready{pod="a"}', values: 1x9 0x9 1x9 stale}
  - {series: 'slicegate_leader{pod="b"}', values: 0x29 stale}
  - {series: 'slicegate_ready{pod="b"}', values: 1x29 stale}
  alert_rule_test:
  - {alertname: SlicegateHasNoLeader, eval_time: 13m}
  - alertname: SlicegateHasNoLeader
    eval_time: 16m
    exp_alerts: &leaderless
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No replica of Slicegate is leading and ready, so no job starts or recovers.
  - {alertname: SlicegateHasNoLeader, eval_time: 29m}
  - {alertname: SlicegateHasNoLeader, eval_time: 36m, exp_alerts: *leaderless}

- name: conflicts and refused dry runs are routine, and a failing server is not
  interval: 1m
  input_series:
  - {series: 'slicegate_api_requests_total{code="409"}', values: 0+20x60}
  - {series: 'slicegate_api_requests_total{code="403"}', values: 0+10x60}
  - {series: 'slicegate_api_requests_total{code="503"}', values: 0x29 10+10x30}
  alert_rule_test:
  - {alertname: SlicegateRequestsFail, eval_time: 29m}
  - alertname: SlicegateRequestsFail
    eval_time: 60m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations: {summary: 25% of Slicegate's requests to the API server fail.}

- name: steps become slow
  interval: 1m
  input_series:
  - {series: 'slicegate_step_seconds_bucket{le="1"}', values: 0+10x29 290x30}
  - {series: 'slicegate_step_seconds_bucket{le="3"}', values: 0+10x60}
  - {series: 'slicegate_step_seconds_bucket{le="+Inf"}', values: 0+10x60}
  alert_rule_test:
  - {alertname: SlicegateStepsAreSlow, eval_time: 29m}
  - alertname: SlicegateStepsAreSlow
    eval_time: 60m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations: {summary: Slicegate takes over a second to act on its news.}

- name: one slice stays out through a change of leader, one is repaired, one is held on purpose
  interval: 1m
  input_series:
  - {series: 'slicegate_slices{pod="a",flavor="v5e",topology="4x4",state="unhealthy"}', values: 1x30 stale}
  - {series: 'slicegate_slices{pod="b",flavor="v5e",topology="4x4",state="unhealthy"}', values: _x30 1x40}
  - {series: 'slicegate_slices{flavor="v6e",topology="4x4",state="unhealthy"}', values: 1x30 0x40}
  - {series: 'slicegate_slices{flavor="v6e",topology="4x4",state="held"}', values: 1x70}
  alert_rule_test:
  - {alertname: SlicegateSlicesAreOut, eval_time: 59m}
  - alertname: SlicegateSlicesAreOut
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: warning, flavor: v5e, topology: 4x4, state: unhealthy}
      exp_annotations: {summary: v5e has had unhealthy 4x4 slices for an hour.}

- name: waiting helps one job and not another
  interval: 1m
  input_series:
  - {series: 'slicegate_waiting_jobs{queue="vision",reason="WaitingForQuota"}', values: 1x70}
  - {series: 'slicegate_waiting_jobs{queue="speech",reason="ExceedsQuota"}', values: 1x70}
  alert_rule_test:
  - alertname: SlicegateJobsCannotStart
    eval_time: 65m
    exp_alerts:
    - exp_labels: {severity: info, queue: speech, reason: ExceedsQuota}
      exp_annotations: {summary: "Jobs of queue speech wait for someone to act: ExceedsQuota."}

- name: crashes are the job's own, and lost slices are not
  interval: 1m
  input_series:
  - {series: 'slicegate_attempts_ended_total{queue="vision",cause="Crashed"}', values: 0+1x30}
  - {series: 'slicegate_attempts_ended_total{queue="speech",cause="SliceLost"}', values: 0+1x30}
  alert_rule_test:
  - {alertname: SlicegateJobsAreDisrupted, eval_time: 5m}
  - alertname: SlicegateJobsAreDisrupted
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, queue: speech}
      exp_annotations: {summary: The cluster ended more than 10 attempts of queue speech within an hour.}

- name: one queue idles a tenth of its chips, and another half
  interval: 1m
  input_series:
  - {series: 'slicegate_chip_seconds_total{queue="vision",phase="Running"}', values: 0+900x70}
  - {series: 'slicegate_chip_seconds_total{queue="vision",phase="Starting"}', values: 0+100x70}
  - {series: 'slicegate_chip_seconds_total{queue="speech",phase="Running"}', values: 0+500x70}
  - {series: 'slicegate_chip_seconds_total{queue="speech",phase="Restarting"}', values: 0+500x70}
  alert_rule_test:
  - alertname: SlicegateChipsAreIdle
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: warning, queue: speech}
      exp_annotations: {summary: Queue speech spends 50% of its chip time starting and recovering.}
