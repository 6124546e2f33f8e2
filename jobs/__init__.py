"""Background jobs: rows in PostgreSQL that Celery workers execute."""
