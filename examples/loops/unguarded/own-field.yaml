about: The scenario ../own-field.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: sign-note
    triggers: [{event: field.changed, where: {field: note}}]
    steps: [{do: update_field, field: note, value: "checked after {{ event.id }}"}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "deal:7", data: {field: note, old: "", new: call back}}}
expect:
  executions:
    sign-note: {completed: 721}
  steps: {update_field: 721}
  notifications: {}
