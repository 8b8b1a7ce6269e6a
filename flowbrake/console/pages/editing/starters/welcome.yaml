# Welcome a new contact
# One email, once for each record.
id: welcome-contact
mode: once
triggers:
  - event: record.created
    where: {kind: contact}
steps:
  - id: mail
    do: send_email
    to: "{{ email }}"
    text: "Welcome, {{ name }}"
