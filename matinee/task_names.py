"""Names of the jobs in `matinee.tasks`. `Job` rows store them: a change needs a migration."""

CREATE_DAILY_BACKUP = "matinee.create_daily_backup"
LOAD_STARTER_CATALOGUE = "matinee.load_starter_catalogue"
MERGE_FILMS = "matinee.merge_films"
PRUNE_EXPIRED_DATA = "matinee.prune_expired_data"
REFRESH_SITE_STATISTICS = "matinee.refresh_site_statistics"
