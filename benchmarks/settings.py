"""The site's settings, with the baseline endpoint and without automatic retraining."""

from matinee import settings as site_settings
from matinee.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.baseline_urls"
INSTALLED_APPS = [*site_settings.INSTALLED_APPS, "rest_framework.authtoken"]
# Otherwise the timed ratings would trigger retraining.
del site_settings.CELERY_BEAT_SCHEDULE["recommender.retrain_if_due"]
