"""django-post_office in a process of its own. It reads a job as JSON, and prints how many seconds the sending took."""

import json
import logging
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.db import connection


def set_up(job):
    url = urlsplit(job["database"])
    database = {"NAME": url.path[1:], "USER": url.username, "HOST": url.hostname, "PORT": url.port}
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql"} | database},
        EMAIL_HOST="127.0.0.1",
        EMAIL_PORT=job["port"],
        INSTALLED_APPS=["post_office"],
        MEDIA_ROOT=job["folder"],
        POST_OFFICE={"BATCH_SIZE": 2_000, "LOG_LEVEL": 1, "THREADS_PER_PROCESS": job["threads"]},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    )
    django.setup()
    logging.disable(logging.INFO)
    call_command("migrate", verbosity=0)


def queue(job):
    from post_office import mail, models

    template = models.EmailTemplate.objects.create(**job["template"])
    common = {"sender": "shop@example.com", "template": template, "render_on_delivery": True}
    emails = mail.send_many(
        [common | {"recipients": [context["customer"]["email"]], "context": context} for context in job["contexts"]]
    )
    if job["pdf"]:
        file = ContentFile(Path(job["pdf"]).read_bytes(), "sheet.pdf")
        models.Attachment.objects.create(name=file.name, file=file, mimetype="application/pdf").emails.add(*emails)
    connection.cursor().execute("ANALYZE")


if __name__ == "__main__":
    set_up(job := json.load(sys.stdin))
    queue(job)
    started = time.perf_counter()
    call_command("send_queued_mail", processes=2, lockfile=f"{job['folder']}/peer")
    print(time.perf_counter() - started)
