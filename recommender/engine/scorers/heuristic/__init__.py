"""Scorers based on counts, averages and dates."""
