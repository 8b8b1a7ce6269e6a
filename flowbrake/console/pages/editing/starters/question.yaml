# Ask in a chat
# Asks a question, and saves the answer on the record.
id: ask-order-number
mode: single
triggers:
  - event: message.received
    where: {text: {contains: order, ignore_case: true}}
steps:
  - id: ask
    do: ask_question
    text: What is your order number?
    save_as: order
    timeout: 1h
  - id: answered
    do: branch
    if: {order: {exists: true}}
    then:
      - {id: save, do: update_field, field: order, value: "{{ order }}"}
