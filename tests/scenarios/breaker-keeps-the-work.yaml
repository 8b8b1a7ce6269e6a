about: A storm opens the breaker. After a reset the backlog drains at its own pace, and none of it is lost.
policy: {breaker: {limit: 20, window: 1m}}
workflows:
  - {id: score, triggers: [{event: page.viewed}], steps: [{do: custom, name: score}]}
timeline:
  - {at: 0s, event: {type: page.viewed, subject: "visitor:{n}"}, repeat: 70, every: 100ms}
  - {at: 30m, command: {type: breaker.reset}}
expect:
  executions: {score: {completed: 70}}
  notifications: {breaker_open: 1, breaker_closed: 1}
