about: The scenario ../same-value.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: copy-to-billing
    triggers: [{event: field.changed, where: {field: phone}}]
    steps: [{do: update_field, field: billing_phone, value: "{{ new }}"}]
  - id: copy-from-billing
    triggers: [{event: field.changed, where: {field: billing_phone}}]
    steps: [{do: update_field, field: phone, value: "{{ new }}"}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "contact:7", data: {field: phone, old: "555-0100", new: "555-0199"}}}
expect:
  executions:
    copy-to-billing: {completed: 361}
    copy-from-billing: {completed: 360}
  steps: {update_field: 721}
  notifications: {}
