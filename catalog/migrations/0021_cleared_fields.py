from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# A locked field has had a value, so an admin cleared it if it is empty. The source of a filled
# field is unknown. It gets no entry, which also protects it.
MARK_CLEARED_FIELDS_SQL = """
    UPDATE catalog_film AS film SET field_sources = field_sources || cleared.sources
    FROM (
        SELECT film.id, jsonb_object_agg(field, 'admin') AS sources
        FROM catalog_film AS film
        JOIN catalog_filmlookup ON film_id = film.id, unnest(locked_fields) AS field
        WHERE CASE
            WHEN field = 'genres'
                THEN NOT EXISTS (SELECT FROM catalog_film_genres WHERE film_id = film.id)
            WHEN field = 'tags'
                THEN NOT EXISTS (SELECT FROM catalog_film_tags WHERE film_id = film.id)
            WHEN field IN ('directors', 'cast') THEN NOT EXISTS (
                SELECT FROM catalog_credit WHERE film_id = film.id AND role = rtrim(field, 's')
            )
            ELSE to_jsonb(film) -> field IN ('null', '""', '[]')
        END
        GROUP BY film.id
    ) AS cleared
    WHERE film.id = cleared.id
"""


def delete_content_type(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    content_types = apps.get_model("contenttypes", "ContentType").objects
    content_types.filter(app_label="catalog", model="filmlookup").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0020_film_standing"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.RunSQL(MARK_CLEARED_FIELDS_SQL, migrations.RunSQL.noop),
        migrations.DeleteModel("FilmLookup"),
        migrations.RunPython(delete_content_type, migrations.RunPython.noop),
    ]
