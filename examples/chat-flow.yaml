about: A bot asks two questions. One customer answers both, one falls silent, and one writes STOP.

policy: {preset: adaptive}
workflows:
  - id: triage
    triggers:
      - {event: conversation.opened}
    cancel_on:
      - {event: tag.added, where: {tag: opted-out}}
    steps:
      - {id: topic, do: ask_question, text: "Is this about an order? (yes/no)", save_as: about_order, timeout: 1h}
      - id: route
        do: branch
        if: {about_order: "yes"}
        then:
          - {id: number, do: ask_question, text: "What is its number?", save_as: order, timeout: 1h}
          - {id: thanks, do: send_message, text: "Thanks. We are looking up order {{ order }}."}
        else:
          - {id: human, do: notify, team: support}

  - id: opt-out
    triggers:
      # With `intercept`, this message is not taken for the answer to a question.
      - {event: message.received, where: {text: STOP}, intercept: true}
    steps:
      - {do: add_tag, tag: opted-out}

timeline:
  - {at: 0s, event: {type: conversation.opened, source: contact, conversation: "chat:{n}"}, repeat: 3, every: 10s}
  - {at: 1m, event: {type: message.received, source: contact, conversation: "chat:1", data: {text: yes}}}
  - {at: 2m, event: {type: message.received, source: contact, conversation: "chat:1", data: {text: A-1042}}}
  - {at: 3m, event: {type: message.received, source: contact, conversation: "chat:3", data: {text: STOP}}}

expect:
  executions:
    triage: {completed: 2, canceled/cancel_on: 1}
    opt-out: {completed: 1}
  steps: {ask_question: 4, send_message: 1, notify: 1, add_tag: 1}
