"""The PostgreSQL server that runs in the data directory unless DATABASE_URL is set."""
