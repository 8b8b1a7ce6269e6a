about: A billing system reformats each address that it is sent, and writes it back.
workflows:
  - id: export-address
    guards: {ping_pong: {by: subject}}
    triggers: [{event: field.changed, where: {field: address}}]
    steps: [{do: webhook, url: "https://billing.example.com/address"}]
world:
  reactions:
    - {step: webhook, after: 4m, event: {type: field.changed, source: "api:billing", data: {field: address, new: "form {n}"}}}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "account:7", source: "api:billing", data: {field: address, new: 1 High St}}}
expect:
  executions:
    export-address: {completed: 11, held/ping_pong: 1}
  steps: {webhook: 11}
  notifications: {ping_pong: 1}
