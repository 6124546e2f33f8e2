from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

RETIRED_TASK_NAMES = ["catalog.fill_details", "catalog.fetch_posters", "catalog.renew_posters"]


def retire_lookup_jobs(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """End the jobs that sources replace. A source does more, so an admin must enable it.

    TMDB is the exception: a site that has its posters was already renewing them on a schedule.
    """
    now = timezone.now()
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(task__in=RETIRED_TASK_NAMES, state__in=["queued", "running"]).update(
        state="done", note="Not run: the Film sources page has replaced it.", finished_at=now
    )
    # The type checker knows only the current models, and a later migration renames this one.
    if apps.get_model("catalog", "FetchedPoster").objects.exists():  # type: ignore[misc]
        states = apps.get_model("catalog", "SourceState").objects
        states.get_or_create(name="tmdb", defaults={"is_enabled": True, "next_update_at": now})


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_job_owner"),
        ("catalog", "0015_source_lookups"),
    ]

    operations = [
        migrations.CreateModel(
            name="OperatorContact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.CharField(max_length=200)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="sourcestate",
            name="failure_count",
            field=models.PositiveIntegerField(default=0, help_text="Since the last success."),
        ),
        migrations.RunPython(retire_lookup_jobs, migrations.RunPython.noop),
    ]
