about: The scenario ../two-way-sync.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: export-address
    triggers: [{event: field.changed, where: {field: address}}]
    steps: [{do: webhook, url: "https://billing.example.com/address"}]
world:
  reactions:
    - {step: webhook, after: 4m, event: {type: field.changed, source: "api:billing", data: {field: address, new: "form {n}"}}}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "account:7", source: "api:billing", data: {field: address, new: 1 High St}}}
expect:
  executions:
    export-address: {completed: 361}
  steps: {webhook: 361}
  notifications: {}
