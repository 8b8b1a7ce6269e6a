"""Django's command line for this site. docs/helpdesk.md is its tutorial."""

import os

from django.core.management import execute_from_command_line

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "desk.settings")
execute_from_command_line()
