about: Our bot and theirs answer each other every quarter of an hour, just outside the cooldown.
workflows:
  - {id: reply, triggers: [{event: message.received}], steps: [{do: ai_reply}]}
world:
  reactions: [{step: ai_reply, after: 15m, event: {type: message.received, source: contact, data: {text: "Thanks {n}"}}}]
timeline:
  - {at: 0s, event: {type: message.received, source: contact, conversation: c1, party: bot@example.com}}
expect:
  executions: {reply: {completed: 11, held/ping_pong: 1}}
  notifications: {ping_pong: 1}
