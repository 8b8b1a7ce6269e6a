# Follow up
# Waits two days and sends a reminder, unless the deal is won first.
id: follow-up
mode: restart
triggers:
  - event: quote.sent
cancel_on:
  - event: field.changed
    where: {field: stage, new: won}
steps:
  # With ids on the steps, waiting executions can follow a later edit.
  - id: give-time
    do: wait
    for: 2d
  - id: remind
    do: send_email
    to: "{{ email }}"
    text: Do you have any questions about our quote?
