about: A bot answers each acknowledgement in two seconds.
workflows:
  - id: acknowledge
    triggers: [{event: email.received}]
    steps: [{do: send_email, text: We have your message.}]
world:
  reactions:
    - {step: send_email, after: 2s, event: {type: email.received, subject: "mail:r{n}", source: contact}}
timeline:
  - {at: 0s, event: {type: email.received, subject: "mail:7", source: contact, party: kim@example.com}}
until: 1h
expect:
  executions:
    acknowledge: {completed: 100, held/rate_cap: 1}
  steps: {send_email: 100}
  notifications: {rate_cap: 1}
