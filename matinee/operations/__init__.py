"""Running a site: configuration, processes, the embedded database, backups and pruning."""
