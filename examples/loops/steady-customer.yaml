about: No loop at all. A customer orders every five minutes, and gets every receipt, some of them late.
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
