# Call another system
# Sends a webhook, tries again if it fails, and tells a team if it never works.
id: sync-order
triggers:
  - event: order.paid
steps:
  - id: push
    do: try
    action: {do: webhook, url: "https://example.com/orders", order: "{{ event.subject }}"}
    else:
      - {id: tell, do: notify, team: operations, text: "{{ event.subject }} could not be sent"}
