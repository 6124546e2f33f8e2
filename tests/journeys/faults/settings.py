"""The production settings, with shorter scheduler intervals."""

from matinee.operations.runtime import supervisor
from matinee.settings import *  # noqa: F403
from matinee.settings import CELERY_BEAT_SCHEDULE, STORAGES

for task_name in ("recommender.retrain_if_due", "jobs.requeue_lost_jobs"):
    CELERY_BEAT_SCHEDULE[task_name] |= {"schedule": 1.5, "options": {"expires": 10}}
STORAGES["staticfiles"]["BACKEND"] = "django.contrib.staticfiles.storage.StaticFilesStorage"
supervisor.LOW_PRIORITY_NICENESS = 0  # otherwise concurrent tests would starve the worker
