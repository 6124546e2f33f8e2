from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from jobs.models import Job
from jobs.queue import cancel_job


class ReadOnlyModelAdmin(admin.ModelAdmin):
    """Base class for models that only the application writes."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Job)
class JobAdmin(ReadOnlyModelAdmin):
    list_display = ["__str__", "state", "note", "attempts", "created_at", "finished_at"]
    list_filter = ["state"]
    actions = ["cancel_jobs"]

    def has_cancel_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("jobs.change_job")

    @admin.action(description="Cancel the selected jobs", permissions=["cancel"])
    def cancel_jobs(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        unfinished_jobs = jobs.filter(state__in=Job.UNFINISHED_STATES)
        cancelled_jobs = [job for job in unfinished_jobs if cancel_job(job)]
        for job in cancelled_jobs:
            self.log_change(request, job, "Cancelled it.")
        self.message_user(request, f"Jobs cancelled: {len(cancelled_jobs):,}.")
