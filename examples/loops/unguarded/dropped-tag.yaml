about: The scenario ../dropped-tag.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: reopen
    triggers: [{event: field.changed, where: {field: status, new: closed}}]
    steps: [{do: update_field, field: status, value: open}]
  - id: close
    triggers: [{event: field.changed, where: {field: status, new: open}}]
    steps: [{do: update_field, field: status, value: closed}]
world: {mirror: untagged, delay: 5m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "ticket:7", data: {field: status, old: open, new: closed}}}
expect:
  executions:
    reopen: {completed: 145}
    close: {completed: 144}
  steps: {update_field: 289}
  notifications: {}
