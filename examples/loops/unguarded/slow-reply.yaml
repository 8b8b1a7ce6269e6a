about: The scenario ../slow-reply.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: acknowledge
    triggers: [{event: email.received}]
    steps: [{do: send_email, text: We have your message.}]
world:
  reactions:
    - {step: send_email, after: 2h, event: {type: email.received, subject: "mail:r{n}", source: contact}}
timeline:
  - {at: 0s, event: {type: email.received, subject: "mail:7", source: contact, party: kim@example.com}}
until: 3d
expect:
  executions:
    acknowledge: {completed: 37}
  steps: {send_email: 37}
  notifications: {}
