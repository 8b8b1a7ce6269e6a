# promtool test rules deploy/prometheus/alerts.test.yml
# A series has one value a minute. An alert test with no exp_alerts expects silence.
rule_files: [alerts.yml]

tests:
  - name: one worker dies, then the other, which an idle spare doesn't make up for
    interval: 1m
    input_series:
      - {series: 'up{job="flowbrake", instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="other", instance="z"}', values: 0x25}
      - {series: 'flowbrake_partitions{instance="a"}', values: 4x4 stale}
      - {series: 'flowbrake_partitions{instance="b"}', values: 4x4 8x9 stale}
      - {series: 'flowbrake_partitions{instance="spare"}', values: 0x25}
    alert_rule_test:
      - {alertname: FlowbrakeWorkerDown, eval_time: 6m}
      - alertname: FlowbrakeWorkerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: flowbrake, instance: a}
            exp_annotations: {summary: a doesn't answer. The last line of its log says why it stopped.}
      - {alertname: FlowbrakeNothingRunning, eval_time: 16m}
      - alertname: FlowbrakeNothingRunning
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker is processing a partition. Input waits in Kafka, and no timer fires."}

  - name: a worker's clock is wrong, then a broker's, and then the engine's is ahead
    interval: 1m
    input_series:
      - {series: 'flowbrake_clock_skew_seconds{instance="a", partition="0"}', values: 1x4 -3600x3 0x20}
      - {series: 'flowbrake_future_stamps_total{instance="a"}', values: 0x14 3x10}
      - {series: 'flowbrake_clock_ahead_seconds{instance="a", partition="0"}', values: 4x19 3600x5}
    alert_rule_test:
      - {alertname: FlowbrakeClocksDisagree, eval_time: 4m}
      - alertname: FlowbrakeClocksDisagree
        eval_time: 6m
        exp_alerts: &disagree
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The clock of a or of a broker is wrong. The worker's log says by how much.}
      - {alertname: FlowbrakeClocksDisagree, eval_time: 12m}
      - {alertname: FlowbrakeClocksDisagree, eval_time: 17m, exp_alerts: *disagree}
      - {alertname: FlowbrakeClockAhead, eval_time: 19m}
      - alertname: FlowbrakeClockAhead
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The engine's clock is 1h 0m 0s ahead, so no wait ends. Use --set-clock-back."}

  - name: one restart and a short recovery are normal
    interval: 1m
    input_series:
      - {series: 'flowbrake_process_start_time_seconds{instance="a"}', values: 1x4 300x10}
      - {series: 'flowbrake_ready{instance="a"}', values: 1x4 0x3 1x6}
      - {series: 'flowbrake_process_start_time_seconds{instance="b"}', values: 1x2 180x2 360x2 540x6}
      - {series: 'flowbrake_ready{instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: FlowbrakeWorkerRestarting, eval_time: 8m}
      - alertname: FlowbrakeWorkerRestarting
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b keeps restarting. A worker exits on any fault in its disk or in Kafka.}
      - {alertname: FlowbrakeWorkerNotReady, eval_time: 8m}
      - alertname: FlowbrakeWorkerNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b hasn't finished recovering its partitions.}

  - name: an import may queue for hours, and live input may not
    interval: 1m
    input_series:
      - {series: 'flowbrake_lag_seconds{lane="regular", partition="0"}', values: 0x9 120x20}
      - {series: 'flowbrake_lag_seconds{lane="regular", partition="1"}', values: 0x30}
      - {series: 'flowbrake_lag_seconds{lane="low", partition="0"}', values: 7200x19 90000x10}
    alert_rule_test:
      - {alertname: FlowbrakeFallingBehind, eval_time: 14m}
      - alertname: FlowbrakeFallingBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, lane: regular}
            exp_annotations: {summary: Input in the regular lane has waited 2m 0s.}
      - {alertname: FlowbrakeBulkFarBehind, eval_time: 24m}
      - alertname: FlowbrakeBulkFarBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Low-priority input has waited over a day. Add workers before retention removes it.

  - name: only the worker with slow commits is named
    interval: 1m
    input_series:
      - {series: 'flowbrake_commit_seconds_bucket{instance="a", le="1.0"}', values: 0+1000x15}
      - {series: 'flowbrake_commit_seconds_bucket{instance="a", le="5.0"}', values: 0+1001x15}
      - {series: 'flowbrake_commit_seconds_bucket{instance="a", le="+Inf"}', values: 0+1001x15}
      - {series: 'flowbrake_commit_seconds_bucket{instance="b", le="1.0"}', values: 0+90x15}
      - {series: 'flowbrake_commit_seconds_bucket{instance="b", le="5.0"}', values: 0+100x15}
      - {series: 'flowbrake_commit_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: FlowbrakeSlowCommits, eval_time: 9m}
      - alertname: FlowbrakeSlowCommits
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: Commits on b take over a second. Check the brokers and its disk.}

  - name: a transaction that stays open alerts, and short ones don't
    interval: 1m
    input_series:
      - {series: 'flowbrake_open_transaction_seconds{topic="commands", partition="0"}', values: 2x5}
      - {series: 'flowbrake_open_transaction_seconds{topic="mutations", partition="3"}', values: 0 30 90 150 0 0}
    alert_rule_test:
      - {alertname: FlowbrakeOpenTransaction, eval_time: 1m}
      - alertname: FlowbrakeOpenTransaction
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, topic: mutations}
            exp_annotations: {summary: An open transaction withholds input in mutations. More workers won't help; end it.}
      - {alertname: FlowbrakeOpenTransaction, eval_time: 4m}

  - name: a loss that was counted before the first scrape alerts too
    interval: 1m
    input_series:
      - {series: 'flowbrake_inputs_lost_total{lane="commands"}', values: 0x90}
      - {series: 'flowbrake_inputs_lost_total{lane="regular"}', values: _x5 40x85}
      - {series: 'flowbrake_inputs_lost_total{lane="low"}', values: 0x69 9x20}
    alert_rule_test:
      - {alertname: FlowbrakeInputsLost, eval_time: 4m}
      - alertname: FlowbrakeInputsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, lane: regular}
            exp_annotations: {summary: Retention removed unread input in the regular lane. The host must send it again.}
      - alertname: FlowbrakeInputsLost
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, lane: low}
            exp_annotations: {summary: Retention removed unread input in the low lane. The host must send it again.}

  - name: an open breaker alerts until it is reset
    interval: 1m
    input_series:
      - {series: 'flowbrake_breakers{instance="a", state="open"}', values: 0x1 1x4 0x5}
      - {series: 'flowbrake_breakers{instance="b", state="open"}', values: 0x1 1x4 0x5}
      - {series: 'flowbrake_breakers{instance="a", state="half_open"}', values: 0x6 1x5}
    alert_rule_test:
      - alertname: FlowbrakeBreakerOpen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Workspaces with an open breaker: 2. Nothing runs there until an admin resets it."}
      - {alertname: FlowbrakeBreakerOpen, eval_time: 9m}

  - name: work that waits for an admin alerts after an hour, and work that goes on by itself never
    interval: 1m
    input_series:
      - {series: 'flowbrake_held_executions{reason="rate_cap"}', values: 800x70}
      - {series: 'flowbrake_held_executions{reason="paced"}', values: 5000x70}
      - {series: 'flowbrake_unfinished_executions{status="paused_by_failure", reason="go_to_limit"}', values: 3x70}
      - {series: 'flowbrake_unfinished_executions{status="waiting"}', values: 900x70}
    alert_rule_test:
      - {alertname: FlowbrakeWorkHeld, eval_time: 59m}
      - alertname: FlowbrakeWorkHeld
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, reason: rate_cap}
            exp_annotations: {summary: "Executions held by rate_cap: 800. Resume their workflow before they expire."}
      - {alertname: FlowbrakeExecutionsPaused, eval_time: 59m}
      - alertname: FlowbrakeExecutionsPaused
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, reason: go_to_limit}
            exp_annotations: {summary: "Executions paused by go_to_limit: 3. Restart or cancel them."}

  - name: each alarm's work alerts after an hour, and work that is tested or paced never
    interval: 1m
    input_series:
      - {series: 'flowbrake_held_executions{reason="loop"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="tug_of_war"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="repeats"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="old_news"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="depth"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="recursion"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="cascade_budget"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="loop_probe"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="cap_paced"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="frequency_cap"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="paced"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="party_share"}', values: 2x70}
      - {series: 'flowbrake_held_executions{reason="party_flood"}', values: 2x70}
    alert_rule_test:
      - {alertname: FlowbrakeWorkAwaitsRelease, eval_time: 59m}
      - alertname: FlowbrakeWorkAwaitsRelease
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, reason: loop}
            exp_annotations: {summary: "Executions held by loop: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: tug_of_war}
            exp_annotations: {summary: "Executions held by tug_of_war: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: repeats}
            exp_annotations: {summary: "Executions held by repeats: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: old_news}
            exp_annotations: {summary: "Executions held by old_news: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: depth}
            exp_annotations: {summary: "Executions held by depth: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: recursion}
            exp_annotations: {summary: "Executions held by recursion: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: cascade_budget}
            exp_annotations: {summary: "Executions held by cascade_budget: 2. Release or discard them before they expire."}
          - exp_labels: {severity: warning, reason: party_flood}
            exp_annotations: {summary: "Executions held by party_flood: 2. Release or discard them before they expire."}
      - {alertname: FlowbrakeWorkHeld, eval_time: 70m}

  - name: a reminder of expiry alerts for an hour, and no other notification does
    interval: 1m
    input_series:
      - {series: 'flowbrake_notifications_total{kind="expiring"}', values: 0x9 1x80}
      - {series: 'flowbrake_notifications_total{kind="loop"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: FlowbrakeHeldWorkExpiring, eval_time: 9m}
      - alertname: FlowbrakeHeldWorkExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Held work is about to expire. The notification says whose, and when."}
      - {alertname: FlowbrakeHeldWorkExpiring, eval_time: 75m}

  - name: the very first dropped execution or dead letter alerts, and so does a later one
    interval: 1m
    input_series:
      - {series: 'flowbrake_executions_total{status="canceled", reason="manual"}', values: 0+5x40}
      - {series: 'flowbrake_executions_total{status="canceled", reason="expired"}', values: _x5 1x24 2x10}
      - {series: 'flowbrake_dead_letters_total{reason="bad_json"}', values: _x5 1x24 2x10}
    alert_rule_test:
      - alertname: FlowbrakeHeldWorkDropped
        eval_time: 5m
        exp_alerts: &dropped
          - exp_labels: {severity: critical, reason: expired}
            exp_annotations: {summary: "Held work was canceled as expired, and will never run."}
      - {alertname: FlowbrakeHeldWorkDropped, eval_time: 25m}
      - {alertname: FlowbrakeHeldWorkDropped, eval_time: 30m, exp_alerts: *dropped}
      - alertname: FlowbrakeDeadLetters
        eval_time: 5m
        exp_alerts: &unusable
          - exp_labels: {severity: warning, reason: bad_json}
            exp_annotations: {summary: Input was unusable (bad_json). The dead-letters topic has its bytes and origin.}
      - {alertname: FlowbrakeDeadLetters, eval_time: 25m}
      - {alertname: FlowbrakeDeadLetters, eval_time: 30m, exp_alerts: *unusable}

  - name: a workspace that stays behind alerts, and one that catches up doesn't
    interval: 1m
    input_series:
      - {series: 'flowbrake_workspace_lag_seconds{instance="a", partition="0"}', values: 0x4 120x10 0x5}
      - {series: 'flowbrake_workspace_lag_seconds{instance="a", partition="1"}', values: 0x4 300x3 30x12}
    alert_rule_test:
      - {alertname: FlowbrakeWorkspaceBehind, eval_time: 9m}
      - alertname: FlowbrakeWorkspaceBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, partition: "0"}
            exp_annotations:
              summary: >-
                A workspace on partition 0 is 2m 0s behind.
                Its events, commands and timers wait. More workers won't help.
      - {alertname: FlowbrakeWorkspaceBehind, eval_time: 16m}

  - name: the very first execution over its budget alerts, and so does a later one, but no other failure
    interval: 1m
    input_series:
      - {series: 'flowbrake_executions_total{status="failed", reason="too_large"}', values: 0+5x40}
      - {series: 'flowbrake_executions_total{status="failed", reason="over_budget"}', values: _x5 1x24 2x10}
    alert_rule_test:
      - {alertname: FlowbrakeOverBudget, eval_time: 4m}
      - alertname: FlowbrakeOverBudget
        eval_time: 5m
        exp_alerts: &over_budget
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Executions failed as over_budget. The notification names the workspace and the workflow.
      - {alertname: FlowbrakeOverBudget, eval_time: 25m}
      - {alertname: FlowbrakeOverBudget, eval_time: 30m, exp_alerts: *over_budget}

  - name: failed steps alert while they are many and a large share, but not while they are only one of the two
    interval: 1m
    input_series:
      - {series: 'flowbrake_steps_total{kind="webhook"}', values: 0+1x60 160+100x179}
      - {series: 'flowbrake_step_failures_total{reason="step_failed"}', values: 0+0.5x60 35+5x179}
      - {series: 'flowbrake_step_failures_total{reason="no_result"}', values: 0x120 10+10x59 600x59}
    alert_rule_test:
      - {alertname: FlowbrakeStepsFailing, eval_time: 60m}
      - {alertname: FlowbrakeStepsFailing, eval_time: 120m}
      - {alertname: FlowbrakeStepsFailing, eval_time: 133m}
      - alertname: FlowbrakeStepsFailing
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a tenth of the steps fail or get no result. Check the host; result.failed in the log says why.
      - {alertname: FlowbrakeStepsFailing, eval_time: 200m}

  - name: a ceiling alerts for an hour after its notification, and for as long as it holds work
    interval: 1m
    input_series:
      - {series: 'flowbrake_notifications_total{kind="ceiling"}', values: 0x9 1x150}
      - {series: 'flowbrake_held_executions{reason="ceiling"}', values: 0x99 40x20 0x40}
      - {series: 'flowbrake_held_executions{reason="paced"}', values: 40x160}
    alert_rule_test:
      - {alertname: FlowbrakeCeilingMet, eval_time: 9m}
      - alertname: FlowbrakeCeilingMet
        eval_time: 10m
        exp_alerts: &ceiling
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A workspace has met one of the platform's ceilings. The console's Tenants page says which.
      - {alertname: FlowbrakeCeilingMet, eval_time: 75m}
      - {alertname: FlowbrakeCeilingMet, eval_time: 110m, exp_alerts: *ceiling}
      - {alertname: FlowbrakeCeilingMet, eval_time: 130m}

  - name: a stop that has lasted an hour alerts until it ends
    interval: 1m
    input_series:
      - {series: 'flowbrake_stopped_workspaces{instance="a"}', values: 1x69 0x10}
      - {series: 'flowbrake_stopped_workspaces{instance="b"}', values: 2x69 0x10}
    alert_rule_test:
      - {alertname: FlowbrakeWorkspaceStopped, eval_time: 59m}
      - alertname: FlowbrakeWorkspaceStopped
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Workspaces that are stopped: 3. Their work is held until they are resumed."}
      - {alertname: FlowbrakeWorkspaceStopped, eval_time: 75m}

  - name: nearly full packs alert, though the partition moves to another worker meanwhile
    interval: 1m
    input_series:
      - {series: 'flowbrake_packs_used_ratio{instance="a", partition="3"}', values: 0.95x7 stale}
      - {series: 'flowbrake_packs_used_ratio{instance="b", partition="3"}', values: _x8 0.95x12 0.5x10}
      - {series: 'flowbrake_packs_used_ratio{instance="b", partition="4"}', values: 0.9x30}
    alert_rule_test:
      - {alertname: FlowbrakePacksNearlyFull, eval_time: 14m}
      - alertname: FlowbrakePacksNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, partition: "3"}
            exp_annotations:
              summary: Partition 3 is running out of packs, and will then take more CPU and disk for each event.
      - {alertname: FlowbrakePacksNearlyFull, eval_time: 25m}

  - name: missing standbys alert only where they are wanted, and until a second worker keeps them
    interval: 1m
    input_series:
      - {series: 'flowbrake_standbys_wanted{instance="a"}', values: 0x29 1x40}
      - {series: 'flowbrake_partitions{instance="a"}', values: 8x49 4x20}
      - {series: 'flowbrake_partitions{instance="b"}', values: _x50 4x20}
      - {series: 'flowbrake_standby_partitions{instance="a"}', values: 0x49 4x20}
      - {series: 'flowbrake_standby_partitions{instance="b"}', values: _x50 4x20}
    alert_rule_test:
      - {alertname: FlowbrakeStandbysMissing, eval_time: 44m}
      - alertname: FlowbrakeStandbysMissing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Partitions have fewer standbys than --standbys asks for. Start more workers with that flag.
      - {alertname: FlowbrakeStandbysMissing, eval_time: 55m}

  - name: a standby that stays behind alerts, and one that is filled in ten minutes doesn't
    interval: 1m
    input_series:
      - {series: 'flowbrake_standby_behind_seconds{instance="a"}', values: 0+60x30 0x10}
      - {series: 'flowbrake_standby_behind_seconds{instance="b"}', values: 0+60x10 0x30}
    alert_rule_test:
      - {alertname: FlowbrakeStandbyBehind, eval_time: 16m}
      - alertname: FlowbrakeStandbyBehind
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "A standby on a hasn't caught up, so a takeover there would be slow."}
      - {alertname: FlowbrakeStandbyBehind, eval_time: 35m}
