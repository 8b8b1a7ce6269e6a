from django.conf import settings
from django.db import transaction
from django.db.models.signals import post_delete, post_save, pre_delete, pre_save
from django.dispatch import receiver
from email_reply_parser import EmailReplyParser
from flowbrake_client import BlockingClient, Event, HttpClient, changes
from helpdesk.models import FollowUp, Ticket
from helpdesk.signals import new_ticket_done, update_ticket_done

flowbrake = BlockingClient(HttpClient(**settings.FLOWBRAKE, heed_pauses=True))
STATUSES = [None, "open", "reopened", "resolved", "closed", "duplicate"]


def row(pk: int) -> dict | None:
    if ticket := Ticket.objects.filter(pk=pk).first():
        plain = {"title": ticket.title, "priority": ticket.priority, "status": STATUSES[ticket.status]}
        return plain | {"queue": ticket.queue.slug, "assigned_to": ticket.assigned_to and ticket.assigned_to.email}


def about(ticket: Ticket) -> dict:
    return {"workspace": "desk", "conversation": f"ticket:{ticket.pk}", "party": ticket.submitter_email}


def publish(*events: Event) -> None:
    transaction.on_commit(lambda: flowbrake.publish(*events), robust=True)


@receiver([pre_save, pre_delete], sender=Ticket)
def changing(instance: Ticket, **_: object) -> None:
    instance.old_row = row(instance.pk)


@receiver([post_save, post_delete], sender=Ticket)
def changed(instance: Ticket, **_: object) -> None:
    if instance.old_row:
        publish(*changes(instance.old_row, row(instance.pk), source="system:helpdesk", **about(instance)))


@receiver(new_ticket_done)  # not post_save: the help desk saves a new ticket again, which would undo our steps
def opened(ticket: Ticket, **_: object) -> None:
    publish(*changes(None, row(ticket.pk), source="contact", **about(ticket)))


@receiver(update_ticket_done)
def replied(followup: FollowUp, **_: object) -> None:
    if followup.is_from_submitter:
        data = {"text": EmailReplyParser.parse_reply(followup.comment)}  # without what it quotes
        publish(Event(type="message.received", source="contact", data=data, **about(followup.ticket)))
