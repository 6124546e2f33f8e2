from django.db import migrations

# Repeated insertions could give entries equal positions. Those lists are renumbered in the order
# that their pages showed.
RENUMBER_SQL = """
    UPDATE catalog_listentry AS entry SET position = numbered.position
    FROM (
        SELECT id, row_number() OVER (PARTITION BY list_id ORDER BY position, film_id) AS position
        FROM catalog_listentry WHERE list_id IN (
            SELECT list_id FROM catalog_listentry GROUP BY list_id, position HAVING count(*) > 1
        )
    ) AS numbered
    WHERE numbered.id = entry.id
"""


class Migration(migrations.Migration):
    dependencies = [("catalog", "0005_import_field_descriptions")]

    operations = [migrations.RunSQL(RENUMBER_SQL, migrations.RunSQL.noop)]
