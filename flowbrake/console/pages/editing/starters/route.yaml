# Route by a condition
# Alerts a team to urgent tickets, and tags the rest.
id: route-ticket
triggers:
  - event: record.created
    where: {kind: ticket}
steps:
  - id: is-urgent
    do: branch
    if: {urgency: high}
    then:
      - {id: alert, do: notify, team: on-call, text: "Urgent: {{ title }}"}
    else:
      - {id: queue, do: add_tag, tag: routine}
