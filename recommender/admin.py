from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts import audit_log
from jobs.admin import ReadOnlyModelAdmin
from recommender.models import ModelVersion


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyModelAdmin):
    list_display = [
        "__str__",
        "state",
        "method",
        "problem",
        "quality",
        "created_at",
        "film_count",
        "rating_count",
        "training_seconds",
    ]
    exclude = ["directory_name", "checksums", "data_fingerprint", "full_training_baseline"]
    actions = ["serve_version"]

    @admin.display
    def state(self, version: ModelVersion) -> str:
        return (
            "Live"
            if version == ModelVersion.objects.filter_usable().first()
            else version.status_label
        )

    def has_serve_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("recommender.change_modelversion")

    @admin.action(description="Serve the selected version", permissions=["serve"])
    def serve_version(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> None:
        if len(versions) != 1 or versions[0].status == ModelVersion.Status.DAMAGED:
            self.message_user(request, "Select one version that is not damaged.", messages.ERROR)
            return
        version = versions[0]
        if not version.has_current_format:
            message = f"Model {version} is from another release of Matinee, and cannot be served."
            self.message_user(request, message, messages.ERROR)
            return
        previous_version = ModelVersion.objects.filter_usable().first()
        version.make_live()
        audit_log.log_value_change(request, version, "the live model", previous_version, version)
        self.message_user(request, f"Model {version} is live.")
