# A counter's series may first appear with a value above zero, which increase() doesn't see. So the rules that must catch
# a single occurrence also ask whether the series is new: `X > 0 unless X offset …`.
groups:
  - name: flowbrake-workers
    rules:
      - alert: FlowbrakeNothingRunning
        expr: absent(flowbrake_partitions > 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is processing a partition. Input waits in Kafka, and no timer fires.

      - alert: FlowbrakeWorkerDown
        expr: up{job="flowbrake"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer. The last line of its log says why it stopped."

      - alert: FlowbrakeWorkerRestarting
        expr: changes(flowbrake_process_start_time_seconds[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. A worker exits on any fault in its disk or in Kafka."

      - alert: FlowbrakeWorkerNotReady
        expr: flowbrake_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} hasn't finished recovering its partitions."

      - alert: FlowbrakePacksNearlyFull
        expr: max by (partition) (flowbrake_packs_used_ratio) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} is running out of packs, and will then take more CPU and disk for each event."

      - alert: FlowbrakeStandbysMissing
        expr: sum(flowbrake_standby_partitions) < sum(flowbrake_partitions) * max(flowbrake_standbys_wanted)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Partitions have fewer standbys than --standbys asks for. Start more workers with that flag.

      - alert: FlowbrakeStandbyBehind
        expr: flowbrake_standby_behind_seconds > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A standby on {{ $labels.instance }} hasn't caught up, so a takeover there would be slow."

      - alert: FlowbrakeFallingBehind
        expr: max by (lane) (flowbrake_lag_seconds{lane!="low"}) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Input in the {{ $labels.lane }} lane has waited {{ $value | humanizeDuration }}."

      # The low lane is meant to queue. But its topic keeps input for a week.
      - alert: FlowbrakeBulkFarBehind
        expr: max(flowbrake_lag_seconds{lane="low"}) > 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Low-priority input has waited over a day. Add workers before retention removes it.

      - alert: FlowbrakeOpenTransaction
        expr: max by (topic) (flowbrake_open_transaction_seconds) > 60
        labels: {severity: critical}
        annotations:
          summary: "An open transaction withholds input in {{ $labels.topic }}. More workers won't help; end it."

      - alert: FlowbrakeClockAhead
        expr: max(flowbrake_clock_ahead_seconds) > 15
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The engine's clock is {{ $value | humanizeDuration }} ahead, so no wait ends. Use --set-clock-back."

      - alert: FlowbrakeClocksDisagree
        expr: >-
          max by (instance) (abs(flowbrake_clock_skew_seconds)) > 5
          or sum by (instance) (increase(flowbrake_future_stamps_total[5m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} or of a broker is wrong. The worker's log says by how much."

      - alert: FlowbrakeSlowCommits
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(flowbrake_commit_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take over a second. Check the brokers and its disk."

      - alert: FlowbrakeInputsLost
        expr: |
          count by (lane) (
            increase(flowbrake_inputs_lost_total[1h]) > 0
            or (flowbrake_inputs_lost_total > 0 unless flowbrake_inputs_lost_total offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: "Retention removed unread input in the {{ $labels.lane }} lane. The host must send it again."

  - name: flowbrake-workspaces
    rules:
      - alert: FlowbrakeBreakerOpen
        expr: sum(flowbrake_breakers{state="open"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Workspaces with an open breaker: {{ $value }}. Nothing runs there until an admin resets it."

      # Work past a ceiling goes on as there is room, but only the operator can make more.
      - alert: FlowbrakeCeilingMet
        expr: |
          count(
            increase(flowbrake_notifications_total{kind="ceiling"}[1h]) > 0
            or (flowbrake_notifications_total{kind="ceiling"} > 0 unless flowbrake_notifications_total offset 1h)
            or flowbrake_held_executions{reason="ceiling"} > 0
          )
        labels: {severity: warning}
        annotations:
          summary: A workspace has met one of the platform's ceilings. The console's Tenants page says which.

      - alert: FlowbrakeWorkspaceStopped
        expr: sum(flowbrake_stopped_workspaces) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Workspaces that are stopped: {{ $value }}. Their work is held until they are resumed."

      # Its input has left Kafka, so flowbrake_lag doesn't show it.
      - alert: FlowbrakeWorkspaceBehind
        expr: max by (partition) (flowbrake_workspace_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            A workspace on partition {{ $labels.partition }} is {{ $value | humanizeDuration }} behind.
            Its events, commands and timers wait. More workers won't help.

      - alert: FlowbrakeOverBudget
        expr: |
          count(
            increase(flowbrake_executions_total{reason="over_budget"}[15m]) > 0
            or (flowbrake_executions_total{reason="over_budget"} > 0 unless flowbrake_executions_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Executions failed as over_budget. The notification names the workspace and the workflow.

      # Admins are told of each workflow that keeps failing. So large a share points at the host.
      - alert: FlowbrakeStepsFailing
        expr: |
          sum(increase(flowbrake_step_failures_total[15m])) >= 10
          and sum(increase(flowbrake_step_failures_total[15m])) > 0.1 * sum(increase(flowbrake_steps_total[15m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the steps fail or get no result. Check the host; result.failed in the log says why.

      # Paced work goes on by itself, and a pause by command is meant.
      - alert: FlowbrakeWorkHeld
        expr: sum by (reason) (flowbrake_held_executions{reason=~"rate_cap|ping_pong"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Executions held by {{ $labels.reason }}: {{ $value }}. Resume their workflow before they expire."

      - alert: FlowbrakeWorkAwaitsRelease
        expr: |
          sum by (reason) (
            flowbrake_held_executions{reason=~"loop|tug_of_war|repeats|old_news|depth|recursion|cascade_budget|party_flood"}
          ) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Executions held by {{ $labels.reason }}: {{ $value }}. Release or discard them before they expire."

      - alert: FlowbrakeHeldWorkExpiring
        expr: |
          count(
            increase(flowbrake_notifications_total{kind="expiring"}[1h]) > 0
            or (flowbrake_notifications_total{kind="expiring"} > 0 unless flowbrake_notifications_total offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: Held work is about to expire. The notification says whose, and when.

      - alert: FlowbrakeExecutionsPaused
        expr: sum by (reason) (flowbrake_unfinished_executions{status="paused_by_failure"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Executions paused by {{ $labels.reason }}: {{ $value }}. Restart or cancel them."

      - alert: FlowbrakeHeldWorkDropped
        expr: |
          count by (reason) (
            increase(flowbrake_executions_total{reason=~"expired|overflow"}[15m]) > 0
            or (flowbrake_executions_total{reason=~"expired|overflow"} > 0 unless flowbrake_executions_total offset 15m)
          )
        labels: {severity: critical}
        annotations:
          summary: "Held work was canceled as {{ $labels.reason }}, and will never run."

      - alert: FlowbrakeDeadLetters
        expr: |
          count by (reason) (
            increase(flowbrake_dead_letters_total[15m]) > 0
            or (flowbrake_dead_letters_total > 0 unless flowbrake_dead_letters_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "Input was unusable ({{ $labels.reason }}). The dead-letters topic has its bytes and origin."
