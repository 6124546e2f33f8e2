from celery import shared_task

from jobs import queue


@shared_task(name="jobs.requeue_lost_jobs")
def requeue_lost_jobs() -> None:
    queue.requeue_lost_jobs()
