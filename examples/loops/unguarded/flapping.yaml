about: The scenario ../flapping.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: export-price
    triggers: [{event: field.changed, where: {field: price}}]
    steps: [{do: webhook, url: "https://shop.example.com/price", price: "{{ new }}"}]
timeline:
  - {at: 0s, event: {type: field.changed, subject: "sku:7", source: "api:erp", data: {field: price, new: 10}}, repeat: 9, every: 20s}
  - {at: 10s, event: {type: field.changed, subject: "sku:7", source: "api:pos", data: {field: price, new: 12}}, repeat: 9, every: 20s}
expect:
  executions:
    export-price: {completed: 18}
  steps: {webhook: 18}
  notifications: {}
