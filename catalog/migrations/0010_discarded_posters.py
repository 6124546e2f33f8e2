from django.db import migrations, models
from django.utils import timezone

CREATE_TRIGGERS_SQL = """
    CREATE FUNCTION catalog_discard_poster() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO catalog_discardedposter (name, discarded_at) VALUES (OLD.poster, now())
            ON CONFLICT (name) DO UPDATE SET discarded_at = EXCLUDED.discarded_at;
        RETURN NULL;
    END $$;
    CREATE TRIGGER discard_replaced_poster AFTER UPDATE OF poster ON catalog_film FOR EACH ROW
        WHEN (OLD.poster NOT IN ('', NEW.poster)) EXECUTE FUNCTION catalog_discard_poster();
    CREATE TRIGGER discard_deleted_poster AFTER DELETE ON catalog_film FOR EACH ROW
        WHEN (OLD.poster <> '') EXECUTE FUNCTION catalog_discard_poster();
"""


class Migration(migrations.Migration):
    dependencies = [("catalog", "0009_superseded_entries")]

    operations = [
        migrations.CreateModel(
            name="DiscardedPoster",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("discarded_at", models.DateTimeField(default=timezone.now)),
            ],
            options={"default_permissions": ()},
        ),
        migrations.RunSQL(
            sql=[CREATE_TRIGGERS_SQL], reverse_sql="DROP FUNCTION catalog_discard_poster CASCADE"
        ),
    ]
