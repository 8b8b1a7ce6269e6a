about: A mailbox answers each acknowledgement two hours later, and no classic guard sees a loop.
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
