"""Runs the sources: their registry, updates, schedule and status."""
