# The workspace that examples/demo.py serves: a small sales team's automations, with much that is wrong.
workspace: acme
policy:
  preset: adaptive
  breaker: {limit: 600, window: 1m}   # small and short, so that it trips and recovers while you watch
workflows:
  # Each of these three is sensible alone. Together they are a loop.
  - id: qualify-deal
    triggers: [{event: field.changed, where: {field: stage, new: qualified}}]
    steps: [{id: mark-hot, do: add_tag, tag: hot}]
  - id: assign-owner
    triggers: [{event: tag.added, where: {tag: hot}}]
    steps:
      - {id: assign, do: update_field, field: owner, value: senior-team}
      - {id: tell-team, do: notify, text: "{{ event.subject }} is yours"}
  - id: sync-stage
    triggers: [{event: field.changed, where: {field: owner}}]
    steps: [{id: set-stage, do: update_field, field: stage, value: qualified}]

  # An absence notice answers each confirmation with a new ticket. Nothing links the two, so the guard has to test.
  - id: confirm-ticket
    triggers: [{event: ticket.opened}]
    steps: [{id: confirm, do: send_email, to: "{{ event.party }}", text: We have your request}]

  # Meant for sign-ups, but an import creates contacts too.
  - id: welcome
    triggers: [{event: record.created, where: {kind: contact}}]
    steps:
      - id: business
        do: branch
        if: {plan: business}
        then: [{id: tell-sales, do: notify, text: "{{ email }} signed up for Business"}]
      - {id: mail, do: send_email, to: "{{ email }}", text: Welcome aboard}

  # A supplier's feed that reprices everything at once trips the breaker.
  - id: push-price
    triggers: [{event: field.changed, where: {field: price}}]
    guards: {hourly_caps: {webhook: 5000}}
    steps: [{id: push, do: webhook, url: "https://shop.example.com/prices"}]

  # Another system keeps setting the field back.
  - id: keep-region
    triggers: [{event: field.changed, where: {field: region, new: north}}]
    steps: [{id: reset, do: update_field, field: region, value: south}]

  # A replayed export would send receipts for orders of last week.
  - id: send-receipt
    triggers: [{event: order.paid}]
    steps: [{id: mail, do: send_email, to: "{{ email }}", text: "Your receipt for {{ event.subject }}"}]

  # The billing system is down, and the host reports each failure.
  - id: book-invoice
    triggers: [{event: invoice.issued}]
    steps: [{id: book, do: webhook, url: "https://billing.example.com/invoices"}]

  # A delivery sets off more messages than the platform's ceiling allows in an hour.
  - id: announce-stock
    triggers: [{event: wish.in_stock}]
    steps: [{id: tell, do: send_message, text: What you wished for is back in stock}]

  - id: score-visit
    triggers: [{event: page.viewed}]
    steps: [{id: log, do: log_activity, text: "Viewed {{ page }}"}]
  - id: answer-chat
    triggers: [{event: message.received}]
    steps: [{id: reply, do: ai_reply}]
  - id: chase-quote
    triggers: [{event: quote.sent}]
    cancel_on: [{event: field.changed, where: {field: stage, new: won}}]
    steps:
      - {id: give-time, do: wait, for: 2d}
      - {id: remind, do: send_email, text: Any questions about our quote?}
  - id: win-back
    status: draft
    triggers: [{event: field.changed, where: {field: stage, new: lost}}]
    steps: [{do: wait, for: 30d}, {do: send_email, text: "We have news for you"}]
