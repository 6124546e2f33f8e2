"""Serves recommendations from the live model and the current database state."""
