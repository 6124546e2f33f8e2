import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models

# No plan depends on the statistics of these wide columns, which are slow to compute.
UNANALYZED_COLUMNS = {
    "catalog_film": ("summary", "other_titles", "field_sources", "other_title_sources"),
    "catalog_catalogrow": ("before", "after", "previous_sources"),
}


def build_statistics_statements(target: int) -> tuple[str, ...]:
    return tuple(
        f'ALTER TABLE {table} ALTER COLUMN "{column}" SET STATISTICS {target}'
        for table, columns in UNANALYZED_COLUMNS.items()
        for column in columns
    )


class Migration(migrations.Migration):
    dependencies = [("catalog", "0018_fetched_images")]

    operations = [
        migrations.RemoveIndex(model_name="person", name="person_search"),
        migrations.AddIndex(
            model_name="person",
            index=django.contrib.postgres.indexes.GinIndex(
                fastupdate=True,
                fields=["search_text"],
                name="person_search",
                opclasses=["gin_trgm_ops"],
            ),
        ),
        migrations.AlterField(
            model_name="credit",
            name="film",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="credits",
                to="catalog.film",
            ),
        ),
        migrations.RunSQL(build_statistics_statements(0), build_statistics_statements(-1)),
    ]
