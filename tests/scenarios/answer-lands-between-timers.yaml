about: A step that a timer emits is answered before the next timer, so the goal is met and doesn't time out.
workflows:
  - id: verify
    triggers: [{event: record.created}]
    steps:
      - {do: wait, for: 1h}
      - {do: webhook, url: "https://example.com/verify"}
      - {do: goal, event: address.verified, timeout: 1m, save_as: verified}
      - {do: branch, if: {verified: true}, then: [{do: add_tag, tag: verified}], else: [{do: notify}]}
world:
  reactions: [{step: webhook, after: 30s, event: {type: address.verified}}]
timeline:
  - {at: 0s, event: {type: record.created, subject: "contact:1"}}
expect:
  steps: {webhook: 1, add_tag: 1}
