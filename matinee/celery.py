"""The Celery application, configured by the CELERY_* settings."""

import os
import warnings

from celery import Celery
from celery.exceptions import SecurityWarning
from django.db import InterfaceError, OperationalError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "matinee.settings")
# Celery warns against running as root because of pickled messages, but only JSON is accepted.
warnings.simplefilter("ignore", SecurityWarning)

app = Celery(
    "matinee",
    # Log no traceback during a database outage: the supervisor reports it, and tasks run again.
    task_annotations={"*": {"throws": (InterfaceError, OperationalError)}},
    worker_pool="jobs.pool:TaskGroupPool",
)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # for every thread, not only this one
