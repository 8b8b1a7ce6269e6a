about: The scenario ../steady-customer.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: receipt
    triggers: [{event: order.placed}]
    steps: [{do: send_email}]
timeline:
  - {at: 0s, event: {type: order.placed, subject: "order:{n}", source: "api:shop", party: lee@example.com}, repeat: 60, every: 5m}
expect:
  executions:
    receipt: {completed: 60}
  steps: {send_email: 60}
  notifications: {}
