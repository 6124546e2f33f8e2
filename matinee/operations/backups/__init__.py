"""Backups: one zip file with all data that cannot be recomputed. See docs/backups.md."""
