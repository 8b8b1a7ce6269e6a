about: Two outside systems fight over a price for three minutes, and only the last value is exported.
workflows:
  - id: export-price
    guards: {debounce: 30s}
    triggers: [{event: field.changed, where: {field: price}}]
    steps: [{do: webhook, url: "https://shop.example.com/price", price: "{{ new }}"}]
timeline:
  - {at: 0s, event: {type: field.changed, subject: "sku:7", source: "api:erp", data: {field: price, new: 10}}, repeat: 9, every: 20s}
  - {at: 10s, event: {type: field.changed, subject: "sku:7", source: "api:pos", data: {field: price, new: 12}}, repeat: 9, every: 20s}
expect:
  executions:
    export-price: {skipped/debounce: 17, completed: 1}
  steps: {webhook: 1}
  notifications: {}
