about: Each acknowledgement draws an absence notice that looks like any other email.
workflows:
  - id: acknowledge
    triggers: [{event: email.received}]
    steps: [{do: send_email, text: We have your message.}]
world:
  reactions:
    - {step: send_email, after: 3m, event: {type: email.received, subject: "mail:r{n}", source: contact}}
timeline:
  - {at: 0s, event: {type: email.received, subject: "mail:7", source: contact, party: kim@example.com}}
expect:
  executions:
    acknowledge: {completed: 11, held/ping_pong: 1}
  steps: {send_email: 11}
  notifications: {ping_pong: 1}
