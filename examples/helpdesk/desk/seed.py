"""Two queues and two agents. Importing it makes them: python manage.py shell -c 'import desk.seed'"""

from django.conf import settings
from django.contrib.auth.models import User
from helpdesk.models import EmailTemplate, Queue

for slug in ("support", "billing"):
    (inbox := settings.DATA / "inbox" / slug).mkdir(parents=True, exist_ok=True)
    mailbox = {"email_box_type": "local", "email_box_local_dir": inbox, "email_box_interval": 0}
    Queue.objects.create(
        title=slug.title(),
        slug=slug,
        email_address=f"{slug}@example.com",
        allow_email_submission=True,
        allow_public_submission=True,
        **mailbox,
    )

for name in ("ann", "bob"):
    User.objects.create_user(name, f"{name}@example.com", is_staff=True)

# The workflows send these two instead.
EmailTemplate.objects.filter(template_name__in=["newticket_submitter", "updated_owner"]).delete()
