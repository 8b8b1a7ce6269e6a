about: The scenario ../new-records.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: announce
    triggers: [{event: record.created}]
    steps: [{do: send_email}]
  - id: follow-up
    triggers: [{event: email.sent}]
    steps: [{do: create_record, kind: task}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: record.created, subject: "task:7"}}
expect:
  executions:
    announce: {completed: 361}
    follow-up: {completed: 360}
  steps: {send_email: 361, create_record: 360}
  notifications: {}
