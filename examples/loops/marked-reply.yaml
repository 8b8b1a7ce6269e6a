about: Each acknowledgement draws an absence notice, which the host marks as one.
workflows:
  - id: acknowledge
    triggers: [{event: email.received}]
    steps: [{do: send_email, text: We have your message.}]
world:
  reactions:
    - {step: send_email, after: 3m, event: {type: email.received, subject: "mail:r{n}", source: contact, data: {auto_reply: true}}}
timeline:
  - {at: 0s, event: {type: email.received, subject: "mail:7", source: contact, party: kim@example.com}}
expect:
  executions:
    acknowledge: {completed: 1, skipped/auto_reply: 1}
  steps: {send_email: 1}
  notifications: {}
