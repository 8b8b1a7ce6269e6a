import httpx
from django.core import mail, management
from flowbrake_client import Step
from glue.models import STATUSES, flowbrake
from helpdesk.models import Queue, Ticket, User

READ = {"status": STATUSES.index, "priority": int, "queue": lambda slug: Queue.objects.get(slug=slug)}
READ["assigned_to"] = lambda email: User.objects.get(email=email)


def carry_out(step: Step) -> object:
    if step.do == "webhook":
        key = {"Idempotency-Key": step.first_attempt or step.id}
        reply = httpx.post(step.params["url"], json=step.params["body"], headers=key).raise_for_status()
        return reply.json() if "json" in reply.headers.get("content-type", "") else reply.text
    if step.do == "custom" and step.params["name"] == "digest":
        text = "\n".join(map(str, Ticket.objects.filter(status__in=Ticket.OPEN_STATUSES)))
        return mail.send_mail(step.params["title"], text, None, [step.params["to"]])
    ticket = Ticket.objects.get(pk=step.subject.removeprefix("ticket:"))
    if step.do == "update_field":
        setattr(ticket, step.params["field"], READ[step.params["field"]](step.params["value"]))
        return ticket.save(update_fields=[step.params["field"], "modified"])
    if step.do in ("send_email", "ask_question"):
        head = " ".join([*ticket.title.split(), ticket.ticket])  # one line, with the tag that threads a reply
        return mail.send_mail(head, step.params["text"], ticket.queue.from_address, [step.params.get("to", step.party)])
    raise NotImplementedError(step.do)


class Command(management.BaseCommand):
    def handle(self, **_: object) -> None:
        flowbrake.work(carry_out)
