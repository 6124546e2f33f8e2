from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

NEW_TASK_NAMES = {
    "catalog.tasks.attach_waiting_entries": "catalog.match_pending_entries",
    "catalog.tasks.fetch_posters": "catalog.fetch_posters",
    "catalog.tasks.fill_details": "catalog.fill_details",
    "catalog.tasks.import_catalogue": "catalog.import_catalog",
    "catalog.tasks.import_history": "catalog.import_history",
    "catalog.tasks.renew_posters": "catalog.renew_posters",
    "matinee.tasks.back_up": "matinee.create_daily_backup",
    "matinee.tasks.load_starter_catalogue": "matinee.load_starter_catalogue",
    "matinee.tasks.merge_films": "matinee.merge_films",
    "matinee.tasks.prune": "matinee.prune_expired_data",
    "matinee.tasks.take_census": "matinee.refresh_site_statistics",
    "recommender.tasks.compare_methods": "recommender.compare_methods",
    "recommender.tasks.preview_method": "recommender.preview_method",
    "recommender.tasks.retrain": "recommender.retrain_model",
}


def apply_new_task_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for old_name, new_name in NEW_TASK_NAMES.items():
        jobs.filter(task=old_name).update(task=new_name)


def restore_old_task_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for old_name, new_name in NEW_TASK_NAMES.items():
        jobs.filter(task=new_name).update(task=old_name)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [migrations.RunPython(apply_new_task_names, restore_old_task_names)]
