"""Deletion of a member and all of their data."""

from allauth.usersessions.models import UserSession
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts import audit_log
from accounts.drafts import delete_all_drafts
from accounts.models import Member, Rater
from jobs.queue import enqueue_job
from recommender import task_names
from recommender.models import ModelVersion


@transaction.atomic
def delete_member(member: Member) -> None:
    """Delete `member` and end their sessions. Raise `ValidationError` for the only admin."""
    admins = list(Member.objects.filter_admins().order_by("pk").select_for_update())
    if admins == [member]:
        raise ValidationError("You are the only admin. Make someone else an admin first.")
    _lock_member_data(member)
    for session in UserSession.objects.filter(user=member):
        session.end()
    audit_log.detach_member(member)
    delete_all_drafts(member.pk)
    member.delete()
    # After a rollback, the scheduler trains only if the live version was trained on this member.
    if not ModelVersion.objects.filter_usable().exclude(pinned_at=None).exists():
        enqueue_job(task_names.RETRAIN_MODEL)


def _lock_member_data(member: Member) -> None:
    """Wait for concurrent writers, which would otherwise insert rows during the deletion."""
    # An import job takes these locks in the same order, so the two cannot deadlock.
    list(member.rater.imports.order_by("id").select_for_update(no_key=True).values_list("id"))
    list(Rater.objects.filter(member=member).select_for_update())
