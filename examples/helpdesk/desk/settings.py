"""A django-helpdesk site to try on one machine. It reads mail from one folder and writes it to another."""

import os
from pathlib import Path

from django.core.management.utils import get_random_secret_key

DATA = Path(__file__).parents[1] / "data"
DATA.mkdir(exist_ok=True)

FLOWBRAKE = {
    "url": os.environ.get("FLOWBRAKE_URL", "http://127.0.0.1:8080"),
    "token": os.environ["FLOWBRAKE_TOKEN"],
    "bookmark": DATA / "bookmark",
}

HELPDESK_TEAMS_MODE_ENABLED = False
HELPDESK_EMAIL_REOPEN_STATUSES = [3]  # a reply reopens a resolved ticket, but a rating doesn't reopen a closed one

DEBUG = True
SECRET_KEY = get_random_secret_key()  # so each start signs everyone out
SITE_ID = 1
ROOT_URLCONF = "desk.urls"
LOGIN_URL = "helpdesk:login"
STATIC_URL = "static/"
MEDIA_ROOT = DATA / "media"
TIME_ZONE = "Europe/Berlin"
EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
EMAIL_FILE_PATH = DATA / "sent"
DEFAULT_FROM_EMAIL = "support@example.com"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA / "desk.sqlite",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},  # handlers write side by side
    }
}
INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.sites",
    "django.contrib.staticfiles",
    "rest_framework",
    "helpdesk",
    "glue",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
