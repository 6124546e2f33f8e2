from django.db import migrations

TRIGGER_TABLES = (
    *("film", "film_genres", "film_tags", "genre", "tag", "person", "credit"),
    *("mergedfilm", "collection", "collectionentry"),
)
RELEASED_NAMES = {"name": "edition", "column": "mark"}
CURRENT_NAMES = {"name": "version", "column": "token"}

# Each writer inserts its own token and deletes the unlocked ones, so writers never wait.
RENAME_SQL = """
    ALTER TABLE catalog_{old[name]} RENAME TO catalog_{new[name]};
    ALTER TABLE catalog_{new[name]} RENAME COLUMN {old[column]} TO {new[column]};
    ALTER FUNCTION catalog_renew_{old[name]} RENAME TO catalog_renew_{new[name]};
    CREATE OR REPLACE FUNCTION catalog_renew_{new[name]}() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        DELETE FROM catalog_{new[name]} WHERE {new[column]} IN (
            SELECT {new[column]} FROM catalog_{new[name]} FOR UPDATE SKIP LOCKED
        );
        INSERT INTO catalog_{new[name]} DEFAULT VALUES;
        RETURN NULL;
    END $$;
"""
RENAME_TRIGGER_SQL = (
    "ALTER TRIGGER renew_{old[name]} ON catalog_{table} RENAME TO renew_{new[name]}"
)


def build_rename_statements(old: dict[str, str], new: dict[str, str]) -> tuple[str, ...]:
    return (
        RENAME_SQL.format(old=old, new=new),
        *(RENAME_TRIGGER_SQL.format(old=old, new=new, table=table) for table in TRIGGER_TABLES),
    )


class Migration(migrations.Migration):
    dependencies = [("catalog", "0003_standard_names")]

    operations = [
        migrations.RunSQL(
            sql=build_rename_statements(RELEASED_NAMES, CURRENT_NAMES),
            reverse_sql=build_rename_statements(CURRENT_NAMES, RELEASED_NAMES),
        )
    ]
